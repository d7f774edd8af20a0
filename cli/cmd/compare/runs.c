#include "cli/cmd/compare/runs.h"

#include <math.h>
#include <stdio.h>

#include "cli/lib/report/report.h"
#include "model/analysis/comparison.h"

/* Jobs that share a node each report its whole power, which must count once. */
struct node_power {
    struct named named;
    double watts_sum, jobs;
};

static double run_watts(const struct compared_run *run)
{
    return run->joules / run->totals.longest_wall_s;
}

static int load_run(struct compared_run *run, const char *path, struct names *nodes,
                    struct errmsg *err)
{
    struct report *report = report_load(path, err);
    if (!report)
        return -1;
    double joules = record_number(report_value(report, "energy"), "joules");
    *run = (struct compared_run){.path = path,
                                 .complete = report_is_complete(report),
                                 .hosts = report->hosts.all.count,
                                 .totals = report->totals,
                                 .joules = joules > 0 ? joules : NAN};
    const char *program = record_text(report->job, "program");
    snprintf(run->program, sizeof run->program, "%s", program ? program : "");

    int status = 0;
    for (size_t i = 0; status == 0 && i < run->hosts; i++) {
        const struct host *host = report->hosts.all.items[i];
        struct node_power *node = names_get(nodes, host->named.name, sizeof *node);
        if (node) {
            node->watts_sum += run_watts(run) / (double)run->hosts;
            node->jobs++;
        } else {
            status = error_set(err, "out of memory");
        }
    }
    report_destroy(report);
    return status;
}

static double speedup_of(const struct compared_run *run, const struct compared_run *baseline)
{
    double before_s = baseline->totals.longest_wall_s, after_s = run->totals.longest_wall_s;
    return run->complete && baseline->complete && before_s > 0 && after_s > 0 ? before_s / after_s
                                                                              : NAN;
}

static void score_set(struct comparison *comparison, size_t index, const struct names *nodes)
{
    struct compared_set *set = &comparison->sets[index];
    struct ratio speedups[COMPARE_MAX_REPORTS];
    for (size_t job = 0; job < comparison->jobs; job++) {
        struct compared_run *run = &comparison->runs[index * comparison->jobs + job];
        run->speedup = speedup_of(run, &comparison->runs[job]);
        speedups[job] = (struct ratio){run->speedup, NAN, NAN};
    }
    for (size_t i = 0; i < nodes->all.count; i++) {
        const struct node_power *node = nodes->all.items[i];
        /* The baseline's jobs may have had the same nodes, but one after the other. */
        set->watts += node->watts_sum / (index == 0 ? 1 : node->jobs);
    }
    set->stp = comparison_stp(speedups, comparison->jobs).value;
    set->see = comparison_see(set->stp, comparison->sets[0].watts, set->watts);
}

int comparison_load(struct comparison *comparison, char *const paths[], size_t count, size_t jobs,
                    struct errmsg *err)
{
    *comparison = (struct comparison){.jobs = jobs, .run_count = count};
    int status = 0;
    for (size_t set = 0, first = 0; status == 0 && first < count; set++, first += jobs) {
        struct names nodes = {0};
        for (size_t i = first; status == 0 && i < first + jobs; i++)
            status = load_run(&comparison->runs[i], paths[i], &nodes, err);
        if (status == 0)
            score_set(comparison, set, &nodes);
        names_clear(&nodes);
    }
    return status;
}
