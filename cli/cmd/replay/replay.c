/* weft replay: simulates a trace of jobs with and without striping. */
#include <string.h>

#include "cli/cmd/replay/results.h"
#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/io/file.h"
#include "common/util/array.h"

#define MAX_NODES 1000000
#define MAX_CORES 100000
#define EVERY_POLICY (-1)

struct settings {
    const char *trace, *speedups, *schedule, *partition;
    long nodes, cores_per_node, seed, bf_interval_s;
    int policy;
    bool by_default;
    struct pairing_policy limits;
    double noise_pct;
    struct page_options output;
};

static struct settings read_settings(int argc, char **argv)
{
    struct settings settings = {
        .seed = 1, .policy = EVERY_POLICY, .limits = pairing_default_policy, .noise_pct = 3};
    const struct arg args[] = {
        {"trace", "FILE", "jobs, as SWF or from sacct --parsable2", .required = true,
         .text = &settings.trace},
        {"speedups", "CSV", "columns job, partner, speedup", .required = true,
         .text = &settings.speedups},
        {"nodes", "N", "nodes in the cluster", .required = true, .whole = &settings.nodes, .min = 1,
         .max = MAX_NODES},
        {"cores-per-node", "C", "processors in a node, as the trace counts them", .required = true,
         .whole = &settings.cores_per_node, .min = 1, .max = MAX_CORES},
        {"partition", "NAME", "replay only the jobs of this partition",
         .text = &settings.partition},
        {"policy", "NAME", "compact, random, lua, class, learned or oracle (default: all)",
         .choice = &settings.policy, .choices = replay_policy_names},
        {"by-default", NULL, "leave jobs of one node alone, as weft_default does",
         .flag = &settings.by_default},
        {"seed", "S", "for every random choice (default 1)", .whole = &settings.seed, .max = 1e18},
        {"max-slowdown", "PERCENT", "as weft_max_slowdown (default 20)",
         .number = &settings.limits.max_slowdown_pct, .max = 100},
        {"patience", "SECONDS", "as weft_patience (default 600)",
         .number = &settings.limits.max_defer_s, .max = 1e9},
        {"bf-interval", "SECONDS", "time between backfill passes (default 0: immediately)",
         .whole = &settings.bf_interval_s, .max = 86400},
        {"noise", "PERCENT", "noise in a finished job's measurements (default 3)",
         .number = &settings.noise_pct, .max = 100},
        {"html", "OUT", "write a page with plots", .text = &settings.output.html_path},
        {"schedule", "OUT", "write each job's start and end as CSV", .text = &settings.schedule},
        JSON_ARG(&settings.output.json),
        {0},
    };
    const struct usage usage = {
        .command = "replay",
        .about =
            "Simulates a trace of jobs under EASY backfill, with the layouts and partners that\n"
            "the select plugin would choose, and compares the result with compact nodes.",
        .args = args,
    };
    args_parse(&usage, argc, argv);
    return settings;
}

static int check_files(const struct settings *settings, struct errmsg *err)
{
    const char *inputs[] = {settings->trace, settings->speedups};
    if (strcmp(settings->trace, "-") == 0 && strcmp(settings->speedups, "-") == 0)
        return error_set(err, "only one of --trace and --speedups can be standard input");
    for (size_t i = 0; i < ARRAY_LENGTH(inputs); i++)
        if (file_refuse_same(inputs[i], settings->output.html_path, err) < 0 ||
            file_refuse_same(inputs[i], settings->schedule, err) < 0)
            return -1;
    return 0;
}

static int run_policy(struct replay_results *results, enum replay_policy policy, struct errmsg *err)
{
    struct replay_setup setup = results->setup;
    struct policy_result *result = &results->of[policy];
    setup.policy = policy;
    if (!(result->outcomes = calloc((size_t)setup.job_count, sizeof *result->outcomes)))
        return error_set(err, "cannot replay the trace: out of memory");
    if (replay_run(&setup, result->outcomes, err) < 0)
        return -1;
    result->metrics = replay_measure(&setup, result->outcomes);
    return 0;
}

static int replay(const struct settings *settings, const struct app_table *apps,
                  const struct trace *trace, struct errmsg *err)
{
    bool every = settings->policy == EVERY_POLICY;
    struct replay_results results = {
        apps, trace,
        .setup = {.jobs = trace->jobs.items,
                  .job_count = (int)trace->jobs.count,
                  .speedups = apps->speedups,
                  .by_default = settings->by_default,
                  .nodes = (int)settings->nodes,
                  .cpus_per_node = (int)settings->cores_per_node,
                  .policy = every ? REPLAY_LEARNED : settings->policy,
                  .limits = settings->limits,
                  .noise = settings->noise_pct / 100,
                  .backfill_interval_s = (double)settings->bf_interval_s,
                  .seed = (uint64_t)settings->seed}};
    int status = 0;
    for (int policy = 0; policy < REPLAY_POLICY_COUNT && status == 0; policy++)
        if (every || policy == REPLAY_COMPACT || policy == settings->policy)
            status = run_policy(&results, policy, err);
    if (status == 0 && settings->schedule)
        status = replay_write_schedule(&results, settings->schedule, err);
    if (status == 0)
        status = page_present(settings->output, replay_describe, replay_print_json, &results, err);
    for (int policy = 0; policy < REPLAY_POLICY_COUNT; policy++)
        free(results.of[policy].outcomes);
    return status;
}

static int run(int argc, char **argv)
{
    struct settings settings = read_settings(argc, argv);
    struct errmsg err;
    struct app_table apps = {0};
    struct trace trace = {0};
    struct trace_request request = {
        settings.trace, (int)settings.nodes,     (int)settings.cores_per_node,
        &apps,          (uint64_t)settings.seed, settings.partition};
    bool done =
        check_files(&settings, &err) == 0 && app_table_read(&apps, settings.speedups, &err) == 0 &&
        trace_read(&request, &trace, &err) == 0 && replay(&settings, &apps, &trace, &err) == 0;
    free(trace.jobs.items);
    app_table_clear(&apps);
    return done ? STATUS_OK : output_failure(&err);
}

const struct command command_replay = {"replay", "simulate a job trace with and without striping",
                                       run};
