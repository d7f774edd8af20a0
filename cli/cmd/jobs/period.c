#include "cli/cmd/jobs/period.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/lib/output.h"
#include "common/comment/job_state.h"
#include "common/util/array.h"
#include "common/util/hash.h"
#include "model/analysis/lane_gain.h"
#include "model/profile/profile.h"

#define FORMAT                                                                                     \
    "JobID,User,Account,JobName,State,ElapsedRaw,AllocCPUS,ReqCPUS,AdminComment,SystemComment,End"

enum {
    ID,
    USER,
    ACCOUNT,
    NAME,
    STATE,
    ELAPSED,
    CPUS,
    ASKED_CPUS,
    ADMIN_COMMENT,
    SYSTEM_COMMENT,
    END
};

const char *const job_grouping_names[] = {"application", "user", "account", NULL};
const char *const slowdown_basis_names[] = {"measured", "self-reported", "run time"};

struct reader {
    struct period *period;
    VECTOR(struct timed_run) runs; /* each `job` is from job_label() */
    size_t period_runs; /* the first of `runs`, in order, once the period has been read */
    bool takes_compact_runs;
};

struct job {
    char *const *fields;
    double cpus, elapsed_s;
    long size;
    bool on_lanes;
    int has_summary; /* as summary_parse() returns it */
    struct summary summary;
};

static const char *comment_with(char *const fields[], const char *prefix)
{
    return sacct_comment(fields[ADMIN_COMMENT], fields[SYSTEM_COMMENT], prefix);
}

static struct job job_parse(char *const fields[])
{
    struct job job = {.fields = fields,
                      .cpus = (double)strtol(fields[CPUS], NULL, 10),
                      .elapsed_s = (double)strtol(fields[ELAPSED], NULL, 10),
                      .size = strtol(fields[ASKED_CPUS], NULL, 10)};
    struct job_state state;
    if (job_state_parse(comment_with(fields, JOB_STATE_PREFIX), &state)) {
        job.on_lanes = !state.compact;
        job.size = state.cpus;
    }
    job.has_summary = summary_parse(comment_with(fields, SUMMARY_PREFIX), &job.summary, NULL);
    return job;
}

/* Its rate is 0 if the job cannot be compared with others. */
static struct timed_run timed_run_of(const struct job *job)
{
    char *const *fields = job->fields;
    if (strcmp(fields[STATE], "COMPLETED") != 0 || !profile_name_is_specific(fields[NAME]))
        return (struct timed_run){0};
    struct run run =
        run_describe(RUN_OTHER, 0, job->elapsed_s, job->has_summary > 0 ? &job->summary : NULL);
    uint64_t owner = hash_mix(hash_string(fields[USER]) + (uint64_t)job->size);
    return (struct timed_run){.application = hash_mix(owner + hash_string(fields[NAME])),
                              .input = (float)fmin(run.input, 1e38),
                              .rate = job->elapsed_s > 0 ? (float)run.rate : 0,
                              .cpus = (float)job->cpus,
                              .elapsed_s = (float)job->elapsed_s,
                              .basis = run.basis};
}

/* The id, the user and the name, each ending with NUL. The caller frees it. */
static char *job_label(char *const fields[])
{
    char *label;
    return asprintf(&label, "%.31s%c%.31s%c%.63s", fields[ID], 0, fields[USER], 0, fields[NAME]) < 0
               ? NULL
               : label;
}

static void add_slowed(struct period *period, struct job_sums *sums, const char *label,
                       enum slowdown_basis basis, struct interval slowdown, double allocated_s)
{
    job_sums_add_slowed(sums, basis, slowdown, allocated_s);
    job_sums_add_slowed(&period->total, basis, slowdown, allocated_s);
    struct slowed_job job = {
        .basis = basis, .slowdown = slowdown, .lost_s = slowdown.value * allocated_s};
    size_t place = period->slowed.count;
    if (place < (size_t)period->listed ? !vector_push(&period->slowed, job)
                                       : period->slowed.items[--place].lost_s >= job.lost_s)
        return;
    const char *user = label + strlen(label) + 1;
    snprintf(job.id, sizeof job.id, "%s", label);
    snprintf(job.user, sizeof job.user, "%s", user);
    snprintf(job.name, sizeof job.name, "%s", user + strlen(user) + 1);
    for (; place > 0 && period->slowed.items[place - 1].lost_s < job.lost_s; place--)
        period->slowed.items[place] = period->slowed.items[place - 1];
    period->slowed.items[place] = job;
}

/* Returns whether the job's node found it slowed. */
static bool add_sharing(struct period *period, struct job_sums *sums, const struct job *job,
                        const char *label)
{
    struct sharing_usage usage;
    int found = sharing_usage_parse(comment_with(job->fields, SHARING_USAGE_PREFIX), &usage, NULL);
    period->damaged += found < 0 || job->has_summary < 0;
    if (found <= 0 || !slowdown_is_clear(sharing_slowdown(&usage)))
        return false;
    add_slowed(period, sums, label,
               sharing_usage_is_self_reported(&usage) ? SLOWDOWN_SELF_REPORTED : SLOWDOWN_MEASURED,
               sharing_slowdown(&usage), job->cpus * fmin(usage.shared_s, job->elapsed_s));
    return true;
}

static int add_job(char *const fields[], void *context, struct errmsg *err)
{
    static const int grouping_fields[] = {NAME, USER, ACCOUNT};
    struct reader *reader = context;
    struct period *period = reader->period;
    struct job job = job_parse(fields);
    if (job.cpus <= 0)
        return 0; /* it never started */
    struct job_group *group =
        names_get(&period->groups, fields[grouping_fields[period->by]], sizeof *group);
    char *label = job.on_lanes ? job_label(fields) : NULL;
    if (!group || (job.on_lanes && !label)) {
        free(label);
        return error_set(err, "out of memory");
    }

    const struct summary *summary = job.has_summary > 0 ? &job.summary : NULL;
    job_sums_add(&period->total, job.cpus, job.elapsed_s, job.on_lanes, summary);
    struct job_end end = {
        strtol(fields[END], NULL, 10), (float)(job.cpus * job.elapsed_s),
        (float)job_sums_add(&group->sums, job.cpus, job.elapsed_s, job.on_lanes, summary)};
    period->first_end = period->ends.count ? MIN(period->first_end, end.time) : end.time;
    period->last_end = MAX(period->last_end, end.time);

    struct timed_run run = timed_run_of(&job);
    bool is_kept = run.rate > 0 && (job.on_lanes || reader->takes_compact_runs);
    run.sums = job.on_lanes ? &group->sums : NULL;
    if (job.on_lanes && !add_sharing(period, &group->sums, &job, label) && is_kept)
        run.job = label;
    bool added = vector_push(&period->ends, end) && (!is_kept || vector_push(&reader->runs, run));
    if (!added || !run.job)
        free(label);
    return added ? 0 : error_set(err, "out of memory");
}

static int by_application(const void *a, const void *b)
{
    const struct timed_run *first = a, *second = b;
    return (first->application > second->application) - (first->application < second->application);
}

static int add_baseline(char *const fields[], void *context, struct errmsg *err)
{
    struct reader *reader = context;
    struct job job = job_parse(fields);
    struct timed_run run = timed_run_of(&job);
    if (job.on_lanes || run.rate == 0 ||
        !bsearch(&run, reader->runs.items, reader->period_runs, sizeof run, by_application))
        return 0;
    return vector_push(&reader->runs, run) ? 0 : error_set(err, "out of memory");
}

/* An application that always gets lanes now has its compact runs only before the period. */
static void read_baselines(struct reader *reader, const struct sacct_query *query)
{
    const struct period *period = reader->period;
    if (period->total.lane_jobs == 0 || reader->runs.count == 0)
        return;
    qsort(reader->runs.items, reader->runs.count, sizeof *reader->runs.items, timed_run_compare);
    reader->period_runs = reader->runs.count;
    struct sacct_time start = sacct_time(period->first_end - PERIOD_BASELINE_DAYS * 86400L);
    struct sacct_time end = sacct_time(query->jobs ? period->last_end + 1 : period->first_end);
    struct sacct_query earlier = {start.text, end.text, .users = query->users,
                                  .accounts = query->accounts, .partitions = query->partitions};
    struct errmsg err;
    if (sacct_read(&earlier, FORMAT, add_baseline, reader, &err) < 0)
        output_note("jobs on lanes are compared only with the period's own: %s", err.text);
}

static void add_slower_run(const struct timed_run *run, struct interval slowdown, void *period)
{
    add_slowed(period, run->sums, run->job, SLOWDOWN_RUN_TIME, slowdown,
               (double)run->cpus * run->elapsed_s);
}

static int by_cpu_time(const void *a, const void *b)
{
    const struct job_group *first = *(void *const *)a, *second = *(void *const *)b;
    if (first->sums.allocated_s != second->sums.allocated_s)
        return first->sums.allocated_s < second->sums.allocated_s ? 1 : -1;
    return strcmp(first->named.name, second->named.name);
}

int period_read(struct period *period, const struct sacct_query *query, struct errmsg *err)
{
    struct reader reader = {.period = period, .takes_compact_runs = !query->jobs};
    int status = sacct_read(query, FORMAT, add_job, &reader, err);
    if (status == 0) {
        read_baselines(&reader, query);
        lane_gain_add(reader.runs.items, reader.runs.count, &period->total, add_slower_run, period);
    }
    for (size_t i = 0; i < reader.runs.count; i++)
        free((void *)reader.runs.items[i].job);
    free(reader.runs.items);
    names_sort(&period->groups, by_cpu_time);
    return status;
}

void period_clear(struct period *period)
{
    names_clear(&period->groups);
    free(period->slowed.items);
    free(period->ends.items);
}

/* The weakest that any job has. */
const char *period_gain_basis(const struct job_sums *sums)
{
    return sums->gain_bases & 1U << BASIS_TIME        ? "run time"
           : sums->gain_bases & 1U << BASIS_SAME_WORK ? "same work"
           : sums->gain_bases                         ? "instructions"
                                                      : NULL;
}
