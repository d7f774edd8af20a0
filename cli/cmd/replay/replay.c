/* weft replay: simulates a trace of jobs with and without striping. */
#include <string.h>

#include "cli/cmd/replay/scenarios.h"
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
    long nodes, cores_per_node, seed, bf_interval_s, days;
    int policy;
    bool by_default;
    struct pairing_policy limits;
    double noise_pct;
    struct page_options output;
};

static struct settings read_settings(int argc, char **argv)
{
    struct settings settings = {.seed = 1,
                                .days = 30,
                                .policy = EVERY_POLICY,
                                .limits = pairing_default_policy,
                                .noise_pct = 3};
    const struct arg args[] = {
        {"trace", "FILE", "jobs, as SWF or from sacct --parsable2 (default: ask sacct)",
         .text = &settings.trace},
        {"days", "N", "without --trace, the days of history to read (default 30)",
         .whole = &settings.days, .min = 1, .max = 3650},
        {"speedups", "CSV", "columns job, partner, speedup (default: two scenarios)",
         .text = &settings.speedups},
        {"nodes", "N", "nodes in the cluster; required with --trace", .whole = &settings.nodes,
         .min = 1, .max = MAX_NODES},
        {"cores-per-node", "C", "processors in a node, as the trace counts them; likewise",
         .whole = &settings.cores_per_node, .min = 1, .max = MAX_CORES},
        {"partition", "NAME", "only this partition's jobs (without --trace: the busiest)",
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
            "the select plugin would choose, and compares the result with compact nodes.\n"
            "Without options, it reads this site's history, and says whether striping may pay.",
        .args = args,
    };
    args_parse(&usage, argc, argv);
    return settings;
}

/* Returns what is wrong with the combination of options, or NULL. */
static const char *check_usage(const struct settings *settings)
{
    if (settings->trace && (!settings->nodes || !settings->cores_per_node))
        return settings->nodes ? "--cores-per-node is required with --trace"
                               : "--nodes is required with --trace";
    if (!settings->speedups && settings->schedule)
        return "--schedule requires --speedups";
    if (!settings->speedups && settings->trace && strcmp(settings->trace, "-") == 0)
        return "--speedups is required with a trace from standard input";
    return NULL;
}

static int check_files(const struct settings *settings, struct errmsg *err)
{
    const char *inputs[] = {settings->trace, settings->speedups};
    if (settings->speedups && strcmp(settings->trace, "-") == 0 &&
        strcmp(settings->speedups, "-") == 0)
        return error_set(err, "only one of --trace and --speedups can be standard input");
    for (size_t i = 0; i < ARRAY_LENGTH(inputs); i++)
        if (inputs[i] && (file_refuse_same(inputs[i], settings->output.html_path, err) < 0 ||
                          file_refuse_same(inputs[i], settings->schedule, err) < 0))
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

static struct replay_setup setup_of(const struct settings *settings)
{
    return (struct replay_setup){.by_default = settings->by_default,
                                 .nodes = (int)settings->nodes,
                                 .cpus_per_node = (int)settings->cores_per_node,
                                 .policy = settings->policy == EVERY_POLICY ? REPLAY_LEARNED
                                                                            : settings->policy,
                                 .limits = settings->limits,
                                 .noise = settings->noise_pct / 100,
                                 .backfill_interval_s = (double)settings->bf_interval_s,
                                 .seed = (uint64_t)settings->seed};
}

static int replay(const struct settings *settings, const struct app_table *apps,
                  const struct trace *trace, struct errmsg *err)
{
    bool every = settings->policy == EVERY_POLICY;
    struct replay_results results = {apps, trace, .setup = setup_of(settings)};
    results.setup.jobs = trace->jobs.items;
    results.setup.job_count = (int)trace->jobs.count;
    results.setup.speedups = apps->speedups;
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

static int use_site(struct settings *settings, struct site_history *history, struct errmsg *err)
{
    if (site_history_read(history, settings->partition, settings->days, err) < 0)
        return -1;
    settings->trace = history->path;
    settings->partition = NULL;
    settings->nodes = settings->nodes ? settings->nodes : history->nodes;
    settings->cores_per_node =
        settings->cores_per_node ? settings->cores_per_node : history->cpus_per_node;
    return 0;
}

static int run(int argc, char **argv)
{
    struct settings settings = read_settings(argc, argv);
    if (check_usage(&settings)) {
        output_note("%s; see 'weft replay --help'", check_usage(&settings));
        return STATUS_USAGE;
    }
    struct errmsg err;
    struct site_history history;
    bool is_site = !settings.trace;
    if ((is_site && use_site(&settings, &history, &err) < 0) || check_files(&settings, &err) < 0)
        return output_failure(&err);

    struct app_table apps = {0};
    struct trace trace = {0};
    struct trace_request request = {
        settings.trace, (int)settings.nodes,     (int)settings.cores_per_node,
        &apps,          (uint64_t)settings.seed, settings.partition};
    bool done = settings.speedups
                    ? app_table_read(&apps, settings.speedups, &err) == 0 &&
                          trace_read(&request, &trace, &err) == 0 &&
                          replay(&settings, &apps, &trace, &err) == 0
                    : scenarios_run(setup_of(&settings), request, is_site ? &history : NULL,
                                    settings.output, &err) == 0;
    free(trace.jobs.items);
    app_table_clear(&apps);
    return done ? STATUS_OK : output_failure(&err);
}

const struct command command_replay = {"replay", "simulate a job trace with and without striping",
                                       run};
