/* weft model measure: runs a job under each frequency policy, and compares time and energy. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cmd/model/verbs.h"
#include "cli/lib/args.h"
#include "cli/lib/json.h"
#include "cli/lib/page/page.h"
#include "cli/lib/report/report.h"
#include "common/util/array.h"
#include "model/analysis/comparison.h"
#include "model/power/dvfs_policy.h"
#include "node/proc/child.h"

#define MAX_ROUNDS 100

struct experiment {
    char **command;
    size_t rounds;
    char directory[PATH_MAX];
    double seconds[DVFS_MODE_COUNT][MAX_ROUNDS], joules[DVFS_MODE_COUNT][MAX_ROUNDS];
    bool node_wide;
};

static int record_run(struct experiment *experiment, const struct report *report, int policy,
                      size_t round, struct errmsg *err)
{
    json_object *energy = report_value(report, "energy");
    const char *reason = record_text(energy, "reason");
    double joules = record_number(energy, "joules");
    bool controlled = false;
    for (size_t i = 0; i < report->ranks.count; i++)
        controlled = controlled || report_rank_value(report, i, "dvfs");
    if (!report_is_complete(report))
        return error_set(err, "the job did not reach MPI_Finalize on every rank");
    if (!controlled)
        return error_set(err, "no rank could control its frequency; the job's message says why");
    if (!(joules > 0))
        return error_set(err, "the job's energy is unavailable: %s",
                         reason ? reason : "the energy counters did not change");
    experiment->seconds[policy][round] = report->totals.longest_wall_s;
    experiment->joules[policy][round] = joules;
    experiment->node_wide |= record_flag(energy, "node_wide");
    return 0;
}

static int run_once(struct experiment *experiment, int policy, size_t round, struct errmsg *err)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s-%zu.json", experiment->directory, dvfs_mode_names[policy],
             round + 1);
    output_note("round %zu of %zu: %s", round + 1, experiment->rounds, dvfs_mode_names[policy]);
    if (setenv("WEFT_SLACK", "dvfs", 1) < 0 || setenv("WEFT_REPORT", path, 1) < 0 ||
        setenv(DVFS_POLICY_VARIABLE, dvfs_mode_names[policy], 1) < 0)
        return error_set(err, "out of memory");
    /* The job's output goes to standard error, so that standard output has only the result. */
    struct child_setup setup = {.fds = {STDIN_FILENO, STDERR_FILENO, STDERR_FILENO}};
    if (child_run((const char *const *)experiment->command, &setup, err) < 0)
        return -1;
    struct report *report = report_load(path, err);
    if (!report)
        return error_wrap(err, "the command must start an MPI program with srun, in a directory "
                               "that the nodes share");
    int status = record_run(experiment, report, policy, round, err);
    report_destroy(report);
    return status;
}

static int run_rounds(struct experiment *experiment, struct errmsg *err)
{
    char name[] = "weft-measure.XXXXXX";
    if (!mkdtemp(name) || !realpath(name, experiment->directory))
        return error_set(err, "cannot create a directory for the reports here: %s",
                         strerror(errno));
    /* Each round starts with another policy, so that no policy always runs on a cold machine. */
    for (size_t round = 0; round < experiment->rounds; round++) {
        for (size_t turn = 0; turn < DVFS_MODE_COUNT; turn++) {
            if (run_once(experiment, (int)((round + turn) % DVFS_MODE_COUNT), round, err) < 0) {
                rmdir(name); /* if nothing was written */
                return -1;
            }
        }
    }
    return 0;
}

/* The policy's relative excess over the policy "none". */
static struct ratio excess(const double values[][MAX_ROUNDS], int policy, size_t rounds)
{
    struct ratio ratio = comparison_speedup((struct repeats){values[policy], rounds},
                                            (struct repeats){values[DVFS_NONE], rounds});
    return (struct ratio){ratio.value - 1, ratio.low - 1, ratio.high - 1};
}

static struct ratio saving(const struct experiment *experiment, int policy)
{
    struct ratio more = excess(experiment->joules, policy, experiment->rounds);
    return (struct ratio){0 - more.value, 0 - more.high, 0 - more.low};
}

static void put_ratio(json_object *object, const char *key, struct ratio ratio)
{
    char bound[32];
    json_put_number(object, key, ratio.value);
    snprintf(bound, sizeof bound, "%s_low", key);
    json_put_number(object, bound, ratio.low);
    snprintf(bound, sizeof bound, "%s_high", key);
    json_put_number(object, bound, ratio.high);
}

static void print_json(const void *data)
{
    const struct experiment *experiment = data;
    size_t rounds = experiment->rounds;
    json_object *result = json_object_new_object();
    json_put_flag(result, "simulated", false);
    json_put_count(result, "rounds", rounds);
    json_put_flag(result, "node_wide", experiment->node_wide);
    json_put_text(result, "reports", experiment->directory);
    json_object *policies = json_put_object(result, "policies");
    for (int i = 0; i < DVFS_MODE_COUNT; i++) {
        json_object *policy = json_put_object(policies, dvfs_mode_names[i]);
        json_put_number(policy, "seconds",
                        repeats_mean_s((struct repeats){experiment->seconds[i], rounds}));
        json_put_number(policy, "joules",
                        repeats_mean_s((struct repeats){experiment->joules[i], rounds}));
        if (i == DVFS_NONE)
            continue;
        put_ratio(policy, "saving", saving(experiment, i));
        put_ratio(policy, "slowdown", excess(experiment->seconds, i, rounds));
    }
    output_json(result);
}

static void add_ratio(struct page *page, struct ratio ratio)
{
    if (isfinite(ratio.low))
        page_cell(page, "%.1f%% (%.1f to %.1f)", 100 * ratio.value, 100 * ratio.low,
                  100 * ratio.high);
    else
        page_cell(page, "%.1f%%", 100 * ratio.value);
}

static void describe(const void *data, struct page *page)
{
    const struct experiment *experiment = data;
    size_t rounds = experiment->rounds;
    page_title(page, "Frequency policies, measured");
    page_table(page, (const char *const[]){"Policy", ">Energy saved", ">Slowdown", NULL});
    for (int i = DVFS_NONE + 1; i < DVFS_MODE_COUNT; i++) {
        page_cell(page, "%s", dvfs_mode_names[i]);
        add_ratio(page, saving(experiment, i));
        add_ratio(page, excess(experiment->seconds, i, rounds));
    }
    page_paragraph(
        page, "Compared with %.0f J and %s at full speed, in %zu round%s%s. The reports are in %s.",
        repeats_mean_s((struct repeats){experiment->joules[DVFS_NONE], rounds}),
        page_seconds(repeats_mean_s((struct repeats){experiment->seconds[DVFS_NONE], rounds})).text,
        rounds, PLURAL(rounds), rounds > 1 ? ", with 95% intervals" : "", experiment->directory);
    if (experiment->node_wide)
        page_notice(page, "The energy includes CPUs that were not the job's; use --exclusive.");
}

static int run(int argc, char **argv)
{
    long rounds = 5;
    struct page_options output = {0};
    const struct arg args[] = {
        {"rounds", "N", "runs of each policy (default 5)", .whole = &rounds, .min = 1,
         .max = MAX_ROUNDS},
        JSON_ARG(&output.json),
        {0},
    };
    const struct usage usage = {
        .command = "model measure",
        .operands = "srun [OPTION...] PROGRAM [ARGUMENT...]",
        .about = "Runs the job repeatedly under each policy of --slack=dvfs, and compares its\n"
                 "energy and time with those at full speed. Do not pass --slack to srun.",
        .args = args,
        .min_operands = 1,
        .max_operands = -1,
        .runs_command = true,
    };
    struct experiment experiment = {.command = argv + args_parse(&usage, argc, argv)};
    experiment.rounds = (size_t)rounds;

    struct errmsg err;
    if (run_rounds(&experiment, &err) < 0 ||
        page_present(output, describe, print_json, &experiment, &err) < 0)
        return output_failure(&err);
    return STATUS_OK;
}

const struct command model_measure = {"measure", "compare frequency policies on real hardware",
                                      run};
