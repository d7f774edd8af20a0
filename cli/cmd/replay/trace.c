#include "cli/cmd/replay/trace.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "cli/cmd/replay/slurm_time.h"
#include "common/io/table.h"
#include "common/util/array.h"
#include "common/util/hash.h"

#define UNKNOWN (-1) /* as the Standard Workload Format writes it */
#define MAX_TIME_S 1e11
#define FIRST_SERIAL_DAY 36526 /* the years 2000 and 2100, as spreadsheets count */
#define LAST_SERIAL_DAY 73051
#define MAX_COUNT 1000000000

enum column {
    ID,
    SUBMIT,
    START,
    END,
    ELAPSED,
    RUN_TIME,
    CPUS,
    PROCESSORS,
    ASKED_CPUS,
    NODES,
    LIMIT,
    LIMIT_MIN,
    ASKED_TIME,
    APPLICATION,
    NAME,
    USER,
    STATE,
    PARTITION
};

/* Names are sacct's, or the Standard Workload Format's, for a trace that has been given a header.
 */
static const struct table_column columns[] = {
    [ID] = {"JobID", "JobIDRaw", .optional = true},
    [SUBMIT] = {"Submit", "submit time", "s", .position = 2},
    [START] = {"Start", .optional = true},
    [END] = {"End", .optional = true},
    [ELAPSED] = {"Elapsed", .optional = true},
    [RUN_TIME] = {"ElapsedRaw", "run time", "s", true, 4},
    [CPUS] = {"AllocCPUS", "NCPUS", .optional = true},
    [PROCESSORS] = {"allocated processors", "processors", .optional = true, .position = 5},
    [ASKED_CPUS] = {"ReqCPUS", "requested processors", .optional = true, .position = 8},
    [NODES] = {"NNodes", "AllocNodes", .optional = true},
    [LIMIT] = {"Timelimit", .optional = true},
    [LIMIT_MIN] = {"TimelimitRaw", .optional = true},
    [ASKED_TIME] = {"requested time", NULL, "s", true, 9},
    [APPLICATION] = {"application", "executable", .optional = true, .position = 14},
    [NAME] = {"JobName", .optional = true},
    [USER] = {"User", "UID", .optional = true},
    [STATE] = {"State", .optional = true},
    [PARTITION] = {"Partition", "partition number", .optional = true},
    {0},
};

/* After a failure the readers below do nothing, so that a row needs one check. */
struct row {
    struct table *table;
    struct errmsg *err;
    bool failed;
};

static bool is_given(const struct row *row, enum column column)
{
    return !row->failed && !table_is_missing(row->table, column) &&
           !slurm_time_is_unset(table_text(row->table, column));
}

static double number_in(struct row *row, enum column column)
{
    double value = UNKNOWN;
    if (is_given(row, column))
        row->failed = table_number(row->table, column, UNKNOWN, MAX_TIME_S, &value, row->err) < 0;
    return value;
}

static long count_in(struct row *row, enum column column)
{
    long value = UNKNOWN;
    if (!is_given(row, column))
        return value;
    const char *text = table_text(row->table, column);
    if (text[strspn(text, "0123456789.")] == 'K')
        row->failed = table_refuse(row->table, row->err, "'%.32s' is rounded; %s", text,
                                   "run sacct with --noconvert");
    else
        row->failed = table_whole(row->table, column, UNKNOWN, MAX_COUNT, &value, row->err) < 0;
    return value;
}

static double parsed_in(struct row *row, enum column column,
                        int (*parse)(const char *, double *, struct errmsg *))
{
    double value = UNKNOWN;
    struct errmsg cause;
    if (is_given(row, column) && parse(table_text(row->table, column), &value, &cause) < 0)
        row->failed =
            table_refuse(row->table, row->err, "column %s: %s", columns[column].name, cause.text);
    return value;
}

/* A date, or seconds. */
static double time_in(struct row *row, enum column column)
{
    if (strpbrk(table_text(row->table, column), ":/"))
        return parsed_in(row, column, slurm_time_read);
    double time_s = number_in(row, column);
    if (table_has_header(row->table) && time_s > FIRST_SERIAL_DAY && time_s < LAST_SERIAL_DAY &&
        time_s != floor(time_s) && !table_has_column(row->table, PROCESSORS))
        row->failed =
            table_refuse(row->table, row->err, "column %s: %g may be a spreadsheet's %s",
                         columns[column].name, time_s, "count of days; save it as a date");
    return time_s;
}

static double run_time_of(struct row *row)
{
    if (table_has_column(row->table, RUN_TIME))
        return number_in(row, RUN_TIME);
    if (table_has_column(row->table, ELAPSED))
        return parsed_in(row, ELAPSED, slurm_duration_read);
    double start_s = time_in(row, START), end_s = time_in(row, END);
    if (start_s < 0 || end_s < 0)
        return UNKNOWN;
    if (end_s < start_s)
        row->failed = table_refuse(row->table, row->err, "the job ends before it starts; %s",
                                   "if the clocks went back, add Elapsed to sacct's --format");
    return end_s - start_s;
}

static double limit_of(struct row *row)
{
    if (table_has_column(row->table, LIMIT_MIN))
        return 60 * number_in(row, LIMIT_MIN);
    if (table_has_column(row->table, LIMIT))
        return parsed_in(row, LIMIT, slurm_duration_read);
    return number_in(row, ASKED_TIME);
}

static long cpus_of(struct row *row)
{
    long cpus = count_in(row, table_has_column(row->table, CPUS) ? CPUS : PROCESSORS);
    return cpus < 0 ? count_in(row, ASKED_CPUS) : cpus;
}

/* Whether sacct shows the job as pending or still running. */
static bool is_unfinished(const struct table *table)
{
    const char *state = table_text(table, STATE);
    return slurm_time_is_unset(table_text(table, START)) ||
           slurm_time_is_unset(table_text(table, END)) || strcasecmp(state, "PENDING") == 0 ||
           strcasecmp(state, "RUNNING") == 0;
}

/* Jobs with the same user and name get the same application, even if it is chosen at random. */
static int application_of(struct row *row, const struct trace_request *request, struct trace *trace)
{
    int count = request->apps->count;
    long number = count_in(row, APPLICATION);
    if (number >= 0)
        return (int)((number + count - 1) % count);
    const char *name = table_text(row->table, NAME);
    int app = *name ? app_table_find(request->apps, name) : -1;
    if (app >= 0)
        return app;
    uint64_t key = *name ? hash_mix(hash_string(table_text(row->table, USER))) + hash_string(name)
                         : trace->jobs.count;
    trace->drawn++;
    return (int)(hash_mix(hash_mix(~request->seed) + key) % (uint64_t)count);
}

static int add_job(struct table *table, const struct trace_request *request, struct trace *trace,
                   struct errmsg *err)
{
    if (strchr(table_text(table, ID), '.')) /* a step */
        return 0;
    const char *partition = table_text(table, PARTITION);
    if (request->partition && strcmp(partition, request->partition) != 0) {
        trace->other_partitions++;
        return 0;
    }
    struct row row = {table, err, false};
    struct replay_job job = {.line = table_line(table), .submit_s = time_in(&row, SUBMIT)};
    job.run_s = run_time_of(&row);
    job.limit_s = limit_of(&row);
    long cpus = cpus_of(&row), nodes = count_in(&row, NODES), cores = request->cores_per_node;
    if (row.failed)
        return -1;
    /* Prefer sacct's node count, since its CPUs may be hardware threads. */
    if (nodes <= 0 && cpus > 0)
        nodes = (cpus + cores - 1) / cores;
    if (job.submit_s < 0 || job.run_s < 0 || nodes <= 0 || cpus == 0 || is_unfinished(table)) {
        trace->never_ran++;
        return 0;
    }
    if (nodes > request->nodes) {
        trace->too_large++;
        return 0;
    }
    if (trace->jobs.count == TRACE_MAX_JOBS)
        return table_refuse(table, err, "there are more than %d jobs", TRACE_MAX_JOBS);
    job.run_s = job.run_s > 0 ? job.run_s : 1; /* traces round down to seconds */
    job.limit_s = MAX(job.limit_s, job.run_s);
    job.nodes = (int)nodes;
    job.cpus = cpus > 0 && nodes == 1 && cpus < cores ? (int)cpus : 0;
    trace->mixes_partitions |=
        trace->jobs.count > 0 && hash_string(partition) != trace->partition_hash;
    trace->partition_hash = hash_string(partition);
    job.app = application_of(&row, request, trace);
    if (!row.failed && !vector_push(&trace->jobs, job))
        return table_refuse(table, err, "out of memory");
    return row.failed ? -1 : 0;
}

static int check_columns(const struct table *table, const struct trace_request *request,
                         struct errmsg *err)
{
    if (request->partition && !table_has_column(table, PARTITION))
        return table_refuse(
            table, err, "--partition requires the column Partition; add it to sacct's --format");
    if (!table_has_column(table, RUN_TIME) && !table_has_column(table, ELAPSED) &&
        !(table_has_column(table, START) && table_has_column(table, END)))
        return table_refuse(table, err, "expected the column Elapsed, or Start and End");
    if (!table_has_column(table, CPUS) && !table_has_column(table, PROCESSORS) &&
        !table_has_column(table, ASKED_CPUS) && !table_has_column(table, NODES))
        return table_refuse(table, err, "expected the column AllocCPUS or NNodes");
    return 0;
}

static int by_submission(const void *a, const void *b)
{
    const struct replay_job *first = a, *second = b;
    if (first->submit_s != second->submit_s)
        return first->submit_s < second->submit_s ? -1 : 1;
    return first->line < second->line ? -1 : 1;
}

/* Puts the jobs in order, and starts the clock at the first. */
static int sort_jobs(struct trace *trace, const char *name, struct errmsg *err)
{
    struct replay_job *jobs = trace->jobs.items;
    if (trace->ragged > trace->jobs.count)
        return error_set(err,
                         "%s: most rows have more or fewer cells than the header; leave fields "
                         "that hold '|' out of sacct's --format, or give it another --delimiter",
                         name);
    if (trace->jobs.count == 0 && trace->too_large > 0)
        return error_set(err, "%s: no job fits the cluster; check --nodes and --cores-per-node",
                         name);
    if (trace->jobs.count == 0 && trace->other_partitions > 0)
        return error_set(err, "%s: no job ran in that partition; check --partition", name);
    if (trace->jobs.count == 0)
        return error_set(
            err, "%s: it has no job that ran (ids with a dot are steps, and are ignored)", name);
    qsort(jobs, trace->jobs.count, sizeof *jobs, by_submission);
    for (size_t i = trace->jobs.count; i-- > 0;)
        jobs[i].submit_s -= jobs[0].submit_s;
    return 0;
}

int trace_read(const struct trace_request *request, struct trace *trace, struct errmsg *err)
{
    *trace = (struct trace){0};
    struct table *table = table_open(request->path, columns, err);
    if (!table)
        return -1;
    table_skip_ragged_rows(table, &trace->ragged);
    int status = check_columns(table, request, err);
    while (status == 0 && (status = table_next(table, err)) > 0)
        status = add_job(table, request, trace, err);
    if (status == 0)
        status = sort_jobs(trace, table_name(table), err);
    table_close(table);
    return status;
}
