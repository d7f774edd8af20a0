#include "cli/cmd/compare/runs.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/lib/report/report.h"
#include "cli/lib/slurm_energy.h"
#include "common/job/options.h"
#include "common/report/names.h"
#include "common/util/parse.h"

#define DISTURBED_SHARE 0.05

/* Jobs that share a node each report its whole power, which must count once. */
struct node_power {
    struct named named;
    double watts_sum, jobs;
};

static void describe_first(struct compared_run *run, const struct report *report)
{
    const char *program = record_text(report->job, "program");
    snprintf(run->program, sizeof run->program, "%s", program ? program : "");
    slack_modes_format(report_modes(report) & ~SLACK_REPORT, run->modes, sizeof run->modes);
    run->complete = report_is_complete(report);
    run->hosts = report->hosts.all.count;
    run->ranks = report->ranks.count;
}

/* A report without energy may be of a step that Slurm has metered. */
static double joules_of(const struct report *report)
{
    double joules = record_number(report_value(report, "energy"), "joules");
    const char *job = record_text(report->job, "job"), *step = record_text(report->job, "step");
    long job_id, step_id;
    if (joules > 0 || !job || !step || parse_long(job, 1, UINT32_MAX, &job_id, NULL) < 0 ||
        parse_long(step, 0, INT32_MAX, &step_id, NULL) < 0)
        return joules;
    char id[32];
    snprintf(id, sizeof id, "%ld.%ld", job_id, step_id);
    return slurm_energy_of_step(id, false);
}

/* `count` includes this report. */
static void add_to_means(struct compared_run *run, const struct report *report, double cpu_s,
                         size_t count)
{
    const struct time_totals *totals = &report->totals;
    struct efficiency efficiency = efficiency_of(totals);
    double joules = joules_of(report);
    const struct {
        double *mean, value;
    } figures[] = {{&run->wall_s, totals->longest_wall_s},
                   {&run->compute_s, totals->useful_s / (double)totals->ranks},
                   {&run->slack_s, totals->slack_s / (double)totals->ranks},
                   {&run->cpu_s, cpu_s},
                   {&run->joules, joules > 0 ? joules : NAN},
                   {&run->efficiency.parallel, efficiency.parallel},
                   {&run->efficiency.load_balance, efficiency.load_balance},
                   {&run->efficiency.communication, efficiency.communication}};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        double *mean = figures[i].mean;
        *mean = count > 1 ? *mean + (figures[i].value - *mean) / (double)count : figures[i].value;
    }
}

/* The run's nodes are those of its first report. Their power is known once all have been read. */
struct run_nodes {
    struct names *all;
    VECTOR(struct node_power *) own;
};

static int note_nodes(struct run_nodes *nodes, const struct report *report, struct errmsg *err)
{
    for (size_t i = 0; i < report->hosts.all.count; i++) {
        const struct host *host = report->hosts.all.items[i];
        struct node_power *node = names_get(nodes->all, host->named.name, sizeof *node);
        if (!node || !vector_push(&nodes->own, node))
            return error_set(err, "out of memory");
    }
    return 0;
}

static int add_report(struct compared_run *run, const char *path, struct run_nodes *nodes,
                      struct errmsg *err)
{
    if (run->repeats + run->failed + run->too_short == COMPARE_MAX_REPEATS)
        return error_set(err, "%s has over %d reports", run->path, COMPARE_MAX_REPEATS);
    struct report *report = report_load(path, err);
    if (!report)
        return -1;
    struct usage_sums usage = report_usage(report).sums;
    int status = 0;
    if (nodes->own.count == 0) {
        describe_first(run, report);
        add_to_means(run, report, usage.cpu_s, 1);
        status = note_nodes(nodes, report, err);
    }
    if (report_has_failed(report)) {
        run->failed++;
    } else if (!run_is_long_enough(&report->totals)) {
        run->too_short++;
    } else {
        run->complete = true;
        run->seconds[run->repeats++] = report->totals.longest_wall_s;
        run->disturbed += usage.preempted_s > DISTURBED_SHARE * report->totals.wall_s &&
                          !(report_modes(report) & SLACK_LEND);
        add_to_means(run, report, usage.cpu_s, run->repeats);
    }
    report_destroy(report);
    return status;
}

static int is_report_name(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && strcmp(dot, REPORT_EXTENSION) == 0;
}

static int add_path(struct compared_run *run, const char *path, struct run_nodes *nodes,
                    struct errmsg *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_report_name, alphasort);
    if (count < 0)
        return add_report(run, path, nodes, err);
    int status = count > 0 ? 0 : error_set(err, "%s holds no %s file", path, REPORT_EXTENSION);
    for (int i = 0; i < count; i++) {
        char file[PATH_MAX + NAME_MAX + 2];
        snprintf(file, sizeof file, "%s/%s", path, entries[i]->d_name);
        if (status == 0)
            status = add_report(run, file, nodes, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static int load_run(struct compared_run *run, char *const paths[], size_t repeats,
                    struct names *all_nodes, struct errmsg *err)
{
    struct run_nodes nodes = {.all = all_nodes};
    int status = 0;
    run->path = paths[0];
    for (size_t i = 0; status == 0 && i < repeats; i++)
        status = add_path(run, paths[i], &nodes, err);
    for (size_t i = 0; i < nodes.own.count; i++) {
        nodes.own.items[i]->watts_sum += run->joules / run->wall_s / (double)run->hosts;
        nodes.own.items[i]->jobs++;
    }
    free(nodes.own.items);
    return status;
}

static struct ratio speedup_of(const struct compared_run *run, const struct compared_run *baseline)
{
    if (run == baseline)
        return (struct ratio){run->repeats > 0 ? 1 : NAN, NAN, NAN};
    return comparison_speedup((struct repeats){baseline->seconds, baseline->repeats},
                              (struct repeats){run->seconds, run->repeats});
}

static void score_set(struct comparison *comparison, size_t index, const struct names *nodes)
{
    struct compared_set *set = &comparison->sets[index];
    struct ratio speedups[COMPARE_MAX_REPORTS];
    for (size_t job = 0; job < comparison->jobs; job++) {
        struct compared_run *run = &comparison->runs[index * comparison->jobs + job];
        run->speedup = speedup_of(run, &comparison->runs[job]);
        speedups[job] = run->speedup;
    }
    for (size_t i = 0; i < nodes->all.count; i++) {
        const struct node_power *node = nodes->all.items[i];
        /* The baseline's jobs may have had the same nodes, but one after the other. */
        set->watts += node->watts_sum / (index == 0 ? 1 : node->jobs);
    }
    set->stp = comparison_stp(speedups, comparison->jobs);
    set->see = comparison_see(set->stp.value, comparison->sets[0].watts, set->watts);
}

int comparison_load(struct comparison *comparison, char *const paths[], size_t count, size_t jobs,
                    size_t repeats, struct errmsg *err)
{
    count /= repeats;
    *comparison = (struct comparison){.jobs = jobs, .run_count = count};
    int status = 0;
    for (size_t set = 0, first = 0; status == 0 && first < count; set++, first += jobs) {
        struct names nodes = {0};
        for (size_t i = first; status == 0 && i < first + jobs; i++)
            status = load_run(&comparison->runs[i], paths + i * repeats, repeats, &nodes, err);
        if (status == 0)
            score_set(comparison, set, &nodes);
        names_clear(&nodes);
    }
    return status;
}
