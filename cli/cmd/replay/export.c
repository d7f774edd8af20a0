/* A replay's results as JSON, and its schedule as CSV. */
#include "cli/cmd/replay/results.h"

#include "cli/lib/json.h"
#include "common/io/file.h"
#include "common/io/table.h"
#include "common/util/array.h"

static void put_metrics(json_object *object, const struct replay_results *results,
                        enum replay_policy policy)
{
    const struct replay_metrics *metrics = &results->of[policy].metrics;
    json_put_text(object, "policy", replay_policy_names[policy]);
    json_put_number(object, "makespan_s", metrics->makespan_s);
    json_put_number(object, "throughput",
                    results->of[REPLAY_COMPACT].metrics.makespan_s / metrics->makespan_s);
    json_put_number(object, "mean_turnaround_s", metrics->mean_turnaround_s);
    json_put_number(object, "mean_wait_s", metrics->mean_wait_s);
    json_put_number(object, "max_wait_s", metrics->max_wait_s);
    json_put_number(object, "mean_bounded_slowdown", metrics->mean_bounded_slowdown);
    json_put_number(object, "utilisation", metrics->utilisation);
    json_put_count(object, "striped_jobs", (size_t)metrics->striped_jobs);
    json_put_count(object, "slowed_jobs", (size_t)metrics->slowed_jobs);
    json_put_number(object, "worst_speedup", metrics->worst_speedup);
}

void replay_print_json(const void *data)
{
    const struct replay_results *results = data;
    size_t too_large = results->trace->too_large;
    if (too_large > 0)
        output_note("skipped %zu job%s larger than the cluster", too_large, PLURAL(too_large));
    json_object *root = json_object_new_object();
    json_put_flag(root, "simulated", true);
    json_put_count(root, "jobs", results->trace->jobs.count);
    json_put_count(root, "jobs_that_never_ran", results->trace->never_ran);
    json_put_count(root, "jobs_too_large", results->trace->too_large);
    json_put_count(root, "jobs_of_other_partitions", results->trace->other_partitions);
    json_put_count(root, "ragged_lines", results->trace->ragged);
    json_put_flag(root, "mixes_partitions", results->trace->mixes_partitions);
    json_put_number(root, "offered_load", replay_offered_load(&results->setup));
    json_put_count(root, "applications", (size_t)results->apps->count);
    json_put_count(root, "missing_pairs", (size_t)results->apps->missing_pairs);
    json_put_count(root, "seed", results->setup.seed);
    put_metrics(root, results, results->setup.policy);
    struct replay_verdict verdict = replay_results_verdict(results);
    if (results->setup.policy != REPLAY_COMPACT)
        verdict_put(root, &verdict);
    json_object *policies = json_put_object(root, "policies");
    for (int policy = 0; policy < REPLAY_POLICY_COUNT; policy++)
        if (results->of[policy].outcomes)
            put_metrics(json_put_object(policies, replay_policy_names[policy]), results, policy);
    output_json(root);
}

static void write_rows(FILE *out, const void *context)
{
    const struct replay_results *results = context;
    fputs("line,application,nodes,layout,submit_s,start_s,end_s,compact_s\n", out);
    for (int i = 0; i < results->setup.job_count; i++) {
        const struct replay_job *job = &results->setup.jobs[i];
        const struct replay_outcome *outcome = &results->of[results->setup.policy].outcomes[i];
        fprintf(out, "%ld,", job->line);
        table_write_cell(out, results->apps->names[job->app]);
        fprintf(out, ",%d,%s,%.2f,%.2f,%.2f,%.2f\n", job->nodes,
                outcome->striped ? "stripe" : "compact", job->submit_s, outcome->start_s,
                outcome->end_s, job->run_s);
    }
}

int replay_write_schedule(const struct replay_results *results, const char *path,
                          struct errmsg *err)
{
    return file_print(path, write_rows, results, err);
}
