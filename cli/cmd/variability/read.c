/* Timings from a table, and from the timelines of a report. */
#include <math.h>
#include <stdio.h>

#include "cli/cmd/variability/study.h"
#include "cli/lib/report/report.h"
#include "common/io/table.h"

enum {
    TABLE_FORMAT = 1
};
static const double longest_time_s = 1e9;

/* The first row that names a rank's host decides. */
static int add_location(struct study *study, long rank, const char *host, long cpu,
                        double cpu_share)
{
    while (study->locations.count <= (size_t)rank)
        if (!vector_push(&study->locations, ((struct rank_location){NULL, NO_CPU, NAN})))
            return -1;
    struct rank_location *location = &study->locations.items[rank];
    if (location->node)
        return 0;
    *location = (struct rank_location){NULL, (int)cpu, (float)cpu_share};
    if (*host && !(location->node = names_get(&study->nodes, host, sizeof *location->node)))
        return -1;
    return 0;
}

static int add_timing(struct study *study, long rank, long iteration, double seconds)
{
    struct timing timing = {(uint32_t)rank, (uint32_t)iteration, seconds};
    return vector_push(&study->timings, timing) ? 0 : -1;
}

enum {
    RANK,
    ITERATION,
    SECONDS,
    HOST,
    CPU,
    KERNEL,
    FORMAT
};
static const struct table_column columns[] = {
    {.name = "rank"},
    {.name = "iteration"},
    {.name = "seconds", .alias = "time", .unit = "s"},
    {.name = "host", .alias = "node", .optional = true},
    {.name = "cpu", .optional = true},
    {.name = "kernel", .optional = true},
    {.name = "format", .optional = true},
    {0},
};

static int read_first_row(struct study *study, struct table *table, struct errmsg *err)
{
    long format = TABLE_FORMAT;
    if (!table_is_missing(table, FORMAT) && table_whole(table, FORMAT, 1, 1000, &format, err) < 0)
        return -1;
    if (format > TABLE_FORMAT)
        return table_refuse(table, err, "format %ld is newer than this weft reads; upgrade Weft",
                            format);
    snprintf(study->subject, sizeof study->subject, "%s", table_text(table, KERNEL));
    return 0;
}

static int read_location(struct study *study, struct table *table, long rank, struct errmsg *err)
{
    bool seen = (size_t)rank < study->locations.count;
    if (seen && (study->locations.items[rank].node || study->locations.items[rank].cpu != NO_CPU))
        return 0;
    long cpu = NO_CPU;
    if (!table_is_missing(table, CPU) && table_whole(table, CPU, 0, REPORT_MAX_CPU, &cpu, err) < 0)
        return -1;
    if (add_location(study, rank, table_text(table, HOST), cpu, NAN) < 0)
        return error_set(err, "out of memory");
    return 0;
}

static int read_row(struct study *study, struct table *table, struct errmsg *err)
{
    long rank, iteration;
    double seconds;
    if (study->timings.count == STUDY_MAX_TIMINGS)
        return table_refuse(table, err, "there are more than %d timings", STUDY_MAX_TIMINGS);
    if ((study->timings.count == 0 && read_first_row(study, table, err) < 0) ||
        table_whole(table, RANK, 0, STUDY_MAX_RANK, &rank, err) < 0 ||
        table_whole(table, ITERATION, 0, UINT32_MAX, &iteration, err) < 0)
        return -1;
    if (table_is_missing(table, SECONDS)) {
        study->blank_cells++;
        return 0;
    }
    if (table_number(table, SECONDS, 0, longest_time_s, &seconds, err) < 0 ||
        read_location(study, table, rank, err) < 0)
        return -1;
    return add_timing(study, rank, iteration, seconds) < 0 ? error_set(err, "out of memory") : 0;
}

int study_read_table(struct study *study, const char *path, struct errmsg *err)
{
    struct table *table = table_open(path, columns, err);
    if (!table)
        return -1;
    int status;
    while ((status = table_next(table, err)) > 0 && (status = read_row(study, table, err)) == 0)
        continue;
    if (status == 0 && study->timings.count == 0)
        status = error_set(err, "%s: there are no timings below the header", table_name(table));
    table_close(table);
    return status;
}

/* The coarsest step of any rank; NAN unless all have timelines and the run spans two steps. */
static double common_interval_s(const struct report *report)
{
    double interval_s = 0;
    for (size_t i = 0; i < report->ranks.count; i++) {
        if (report->ranks.items[i].timeline.length == 0)
            return NAN;
        interval_s = fmax(interval_s, report->ranks.items[i].timeline_step_s);
    }
    return 2 * interval_s <= report->totals.longest_wall_s ? interval_s : NAN;
}

/* A report does not know the program's iterations, so equal intervals stand in for them. A rank's
 * timing is the part of an interval in which it did not wait. */
static int add_intervals(struct study *study, const struct rank *rank)
{
    double step_s = study->interval_s;
    if (isnan(step_s))
        return add_timing(study, rank->number, 0, rank_useful_s(&rank->time));
    for (long i = 0; (double)(i + 1) * step_s <= rank->time.wall_s; i++) {
        double slack = rank_slack_between(rank, (double)i * step_s, (double)(i + 1) * step_s);
        if (isnan(slack))
            break;
        if (add_timing(study, rank->number, i, (1 - slack) * step_s) < 0)
            return -1;
    }
    return 0;
}

static int add_ranks(struct study *study, const struct report *report, struct errmsg *err)
{
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct rank *rank = &report->ranks.items[i];
        if (rank->number > STUDY_MAX_RANK)
            return error_set(err, "rank %d is over the limit of %d", rank->number, STUDY_MAX_RANK);
        long cpu = rank->cpu_count == 1 ? report->cpus.items[rank->first_cpu] : NO_CPU;
        double cpu_share = report_cpu_share(report, rank);
        if (add_location(study, rank->number, rank->host->named.name, cpu, cpu_share) < 0 ||
            add_intervals(study, rank) < 0)
            return error_set(err, "out of memory");
    }
    return study->timings.count > 0 ? 0 : error_set(err, "the report's timelines are too short");
}

int study_read_report(struct study *study, const char *path, struct errmsg *err)
{
    struct report *report = report_load(path, err);
    if (!report)
        return -1;
    const char *program = record_text(report->job, "program");
    snprintf(study->subject, sizeof study->subject, "%s", program ? program : "");
    study->from_report = true;
    study->interval_s = common_interval_s(report);
    int status = add_ranks(study, report, err);
    report_destroy(report);
    return status;
}
