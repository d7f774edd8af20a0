#include "selector/ctld/time_extension.h"

#include "model/sched/extra_time.h"
#include "selector/shared/job.h"

/* Slurm warns srun about a minute before the end. */
#define LEAD_S (60 + 3 * TIME_EXTENSION_PERIOD_S)

/* Earning */

/* Slurm sets suspend_time again when it resumes a job. */
static time_t running_since(const job_record_t *job)
{
    return MAX(job->start_time, job->suspend_time);
}

static const struct sched_job *find_mapped(const struct alloc_state *allocs, uint32_t job_id)
{
    const struct job_alloc *alloc = alloc_state_find(allocs, job_id);
    return alloc && alloc->lane != JOB_STATE_NO_LANE
               ? lane_map_job(allocs->lane_map, alloc->nodes[0].node, alloc->lane)
               : NULL;
}

/* The caller frees the list. */
static const struct sched_job **list_partners(const struct alloc_state *allocs, uint32_t job_id,
                                              int *count)
{
    *count = lane_map_partners(allocs->lane_map, job_id, NULL, 0);
    const struct sched_job **partners = xcalloc(*count + 1, sizeof(struct sched_job *));
    lane_map_partners(allocs->lane_map, job_id, partners, *count);
    return partners;
}

/* Reads the job's state, and brings it up to date. Returns false if it has none, or no lane. */
static bool count_earned(const struct alloc_state *allocs, const struct profiles *profiles,
                         const job_record_t *job, struct job_state *state)
{
    const struct sched_job *mapped = find_mapped(allocs, job->job_id);
    if (!mapped || IS_JOB_SUSPENDED(job) || !job_state_parse(job->admin_comment, state))
        return false;
    int count, running = 0;
    const struct sched_job **partners = list_partners(allocs, job->job_id, &count);
    struct partner_cost *costs = xcalloc(count + 1, sizeof *costs);
    for (int i = 0; i < count; i++) {
        const job_record_t *partner = find_job_record(partners[i]->job_id);
        if (partner && !IS_JOB_SUSPENDED(partner))
            costs[running++] =
                (struct partner_cost){MAX(running_since(job), running_since(partner)),
                                      extra_time_cost(profiles, mapped, partners[i])};
    }
    extra_time_count(state, costs, running, time(NULL));
    xfree(costs);
    xfree(partners);
    return true;
}

static void record_earned(const struct alloc_state *allocs, const struct profiles *profiles,
                          job_record_t *job)
{
    struct job_state state;
    if (job && count_earned(allocs, profiles, job, &state))
        job_write_state(job, &state);
}

void time_extension_settle(const struct alloc_state *allocs, const struct profiles *profiles,
                           job_record_t *job)
{
    if (!find_mapped(allocs, job->job_id))
        return;
    int count;
    const struct sched_job **partners = list_partners(allocs, job->job_id, &count);
    for (int i = 0; i < count; i++)
        record_earned(allocs, profiles, find_job_record(partners[i]->job_id));
    if (count > 0)
        record_earned(allocs, profiles, job);
    xfree(partners);
}

/* Caps */

/* As at submission, the first MaxWall that is set applies, and a QOS may lift MaxTime. */
static uint32_t site_max_limit_min(job_record_t *job)
{
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK, .qos = READ_LOCK};
    uint32_t max_wall = INFINITE, max_time = job->part_ptr ? job->part_ptr->max_time : INFINITE;
    slurmdb_qos_rec_t *first, *second;
    assoc_mgr_lock(&locks);
    acct_policy_set_qos_order(job, &first, &second);
    if (accounting_enforce & ACCOUNTING_ENFORCE_LIMITS) {
        if (first)
            max_wall = first->max_wall_pj;
        if (second && max_wall == INFINITE)
            max_wall = second->max_wall_pj;
        if (job->assoc_ptr && max_wall == INFINITE)
            max_wall = job->assoc_ptr->max_wall_pj;
    }
    if (job->qos_ptr && job->qos_ptr->flags & QOS_FLAG_PART_TIME_LIMIT)
        max_time = INFINITE;
    assoc_mgr_unlock(&locks);
    return MIN(max_wall, max_time);
}

/* Keeps `end` before the job's deadline, within its own reservation and out of all others. */
static time_t cut_end(const job_record_t *job, time_t end)
{
    if (job->deadline && job->deadline != NO_VAL)
        end = MIN(end, job->deadline);
    if (job->resv_ptr && !(job->resv_ptr->flags & RESERVE_FLAG_FLEX))
        end = MIN(end, job->resv_ptr->end_time);
    if (!resv_list || !job->node_bitmap)
        return end;
    slurm_iterator_t reservations = list_iterator_create(resv_list);
    for (const slurmctld_resv_t *next; (next = list_next(reservations));)
        if (next != job->resv_ptr && next->node_bitmap && next->end_time > job->end_time &&
            !(next->flags & RESERVE_FLAG_TIME_FLOAT) && next->start_time < end &&
            bit_overlap_any(next->node_bitmap, job->node_bitmap))
            end = next->start_time;
    list_iterator_destroy(reservations);
    return end;
}

/* Granting */

static long due_min_of(const struct alloc_state *allocs, const struct profiles *profiles,
                       const job_record_t *job, const struct job_state *state, double max_pct)
{
    struct traits traits = profiles_traits(profiles, &find_mapped(allocs, job->job_id)->app);
    struct sharing_usage usage;
    bool measured = sharing_usage_parse(job->admin_comment, &usage, NULL) > 0;
    return extra_time_due_min(state, &traits, measured ? &usage : NULL, max_pct);
}

/* The job's extra time, if its end is near and it has earned more than it was given; else 0. */
static long due_now_min(const struct alloc_state *allocs, const struct profiles *profiles,
                        const job_record_t *job, double max_pct, struct job_state *state)
{
    if (!job || !IS_JOB_RUNNING(job) || job->time_limit >= NO_VAL || job->preempt_time ||
        job->end_time > time(NULL) + LEAD_S + job->warn_time ||
        !count_earned(allocs, profiles, job, state))
        return 0;
    long due_min = due_min_of(allocs, profiles, job, state, max_pct);
    return due_min > state->extension_min ? due_min : 0;
}

bool time_extension_is_due(const struct alloc_state *allocs, const struct profiles *profiles,
                           double max_pct)
{
    struct job_state state;
    for (const struct job_alloc *alloc = LIST_FIRST(&allocs->jobs); alloc;
         alloc = LIST_NEXT(alloc, link))
        if (alloc->lane != JOB_STATE_NO_LANE &&
            due_now_min(allocs, profiles, find_job_record(alloc->job_id), max_pct, &state))
            return true;
    return false;
}

static void extend(const struct alloc_state *allocs, const struct profiles *profiles,
                   job_record_t *job, double max_pct)
{
    struct job_state state;
    long due_min = due_now_min(allocs, profiles, job, max_pct, &state);
    if (due_min == 0)
        return;

    long limit_min = job->time_limit;
    time_t end = job->end_time;
    if (state.extension_min > 0 && state.plain_limit_min == 0) /* an earlier release moved it */
        end = job->start_time + job->tot_sus_time + 60 * limit_min;
    long room_min = (cut_end(job, end + 60 * due_min) - end) / 60;
    long max_limit_min = site_max_limit_min(job);
    long raised_min =
        extra_time_grant(&state, due_min, limit_min, MIN(limit_min + room_min, max_limit_min));
    if (raised_min == limit_min)
        return;
    acct_policy_alter_job(job, (uint32_t)raised_min);
    job->time_limit = (uint32_t)raised_min;
    job->end_time = job->end_time_exp = end + 60 * (raised_min - limit_min);
    job_write_state(job, &state);
    info("weft: raised the time limit of JobId=%u to %ld minutes, of which %ld make up for its "
         "partners",
         job->job_id, raised_min, state.extension_min);
}

void time_extension_apply(const struct alloc_state *allocs, const struct profiles *profiles,
                          double max_pct)
{
    for (const struct job_alloc *alloc = LIST_FIRST(&allocs->jobs); alloc;
         alloc = LIST_NEXT(alloc, link)) {
        job_record_t *job =
            alloc->lane == JOB_STATE_NO_LANE ? NULL : find_job_record(alloc->job_id);
        if (job)
            extend(allocs, profiles, job, max_pct);
    }
}

/* Slurm has already taken the job out of its accounting limits, using the raised time limit. */
void time_extension_withdraw(job_record_t *job)
{
    struct job_state state;
    if (!job_state_parse(job->admin_comment, &state) || state.plain_limit_min == 0)
        return;
    if (job->time_limit < NO_VAL)
        job->time_limit = (uint32_t)extra_time_plain_limit_min(&state, job->time_limit);
    state.plain_limit_min = 0;
    job_write_state(job, &state);
}
