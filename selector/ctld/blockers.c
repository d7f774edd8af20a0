#include "selector/ctld/blockers.h"

#define UNLIMITED_S (365L * 24 * 60 * 60) /* as in Slurm's end time for a job without a limit */

/* Rules on pairs */

/* Only a job on a lane can be throttled, so no other may share a node with a protected job. */
static enum pairing_reason rate_pair(const struct job_test_context *ctx,
                                     const struct job_alloc *other)
{
    if (ctx->state->protect_permille && other->held_lane == JOB_STATE_NO_LANE)
        return REASON_PROTECTION;
    if (!other->asked_for_lanes)
        return REASON_NONE;
    enum pairing_reason reason =
        pairing_rate(&ctx->pairing, &ctx->sched_job, &other->sched_job).reason;
    /* A larger job may have sped up only because the tested job has preempted its partner. */
    if (reason == REASON_LARGER_PARTNER && ctx->job->details->preempt_start_time)
        return REASON_NONE;
    bool is_about_speed = reason == REASON_SLOWDOWN || reason == REASON_LARGER_PARTNER;
    return is_about_speed && ctx->allocator->policy.advise ? REASON_NONE : reason;
}

static enum pairing_reason conflict_with(const struct job_test_context *ctx,
                                         struct job_alloc *other)
{
    if (!ctx->state)
        return job_alloc_is_protected(other) ? REASON_PROTECTION : REASON_NONE;
    if (other->rated_in != ctx->allocator->tests) {
        other->rated_in = ctx->allocator->tests;
        other->conflict = rate_pair(ctx, other);
    }
    return other->conflict;
}

const char *blockers_conflict(const struct job_test_context *ctx, int node)
{
    const struct node_usage *usage = &ctx->allocs->nodes[node];
    if (usage->lane_jobs == 0 && !ctx->state->protect_permille)
        return NULL;
    FOR_EACH_ALLOC_ON (other, usage) {
        enum pairing_reason reason = conflict_with(ctx, other->job);
        if (reason)
            return pairing_reason_names[reason];
    }
    return NULL;
}

/* Preemption and gang scheduling */

static void rank_component(const struct job_test_context *ctx, const job_record_t *job, int rank)
{
    struct job_alloc *alloc = alloc_state_find(ctx->allocs, job->job_id);
    if (alloc) {
        alloc->ranked_in = ctx->allocator->tests;
        alloc->rank = rank;
    }
}

/* Slurm lists a heterogeneous job by its first component, and preempts all of them together. */
void blockers_read_candidates(struct job_test_context *ctx)
{
    slurm_list_t preemptable = ctx->test->preemptable;
    if (!preemptable || ctx->preemptees)
        return;
    ctx->preemptees = xcalloc(list_count(preemptable) + 1, sizeof *ctx->preemptees);
    slurm_iterator_t jobs = list_iterator_create(preemptable);
    for (job_record_t *job; (job = list_next(jobs));) {
        int rank = ctx->preemptee_count++;
        ctx->preemptees[rank] = (struct preemptee){job, slurm_job_preempt_mode(job)};
        rank_component(ctx, job, rank);
        if (!job->het_job_list)
            continue;
        slurm_iterator_t components = list_iterator_create(job->het_job_list);
        for (const job_record_t *component; (component = list_next(components));)
            rank_component(ctx, component, rank);
        list_iterator_destroy(components);
    }
    list_iterator_destroy(jobs);
}

static const struct preemptee *as_preemptee(const struct job_test_context *ctx,
                                            const struct job_alloc *other)
{
    return other->ranked_in == ctx->allocator->tests ? &ctx->preemptees[other->rank] : NULL;
}

/* The gang scheduler ignores heterogeneous jobs. With CR_CPU and no task plugin it counts CPUs, and
 * would run two jobs on one lane. */
static bool is_gang_scheduled(const job_record_t *job)
{
    bool binds = slurm_conf.task_plugin && xstrcmp(slurm_conf.task_plugin, "task/none") != 0;
    return slurm_conf.preempt_mode & PREEMPT_MODE_GANG && !job->het_job_id && job->part_ptr &&
           slurm_conf.select_type_param & (CR_CORE | CR_SOCKET | (binds ? CR_CPU : 0));
}

bool blockers_may_time_slice(const job_record_t *job)
{
    return is_gang_scheduled(job) && (job->part_ptr->max_share & ~SHARED_FORCE) > 1 &&
           (job->part_ptr->max_share & SHARED_FORCE || job->details->share_res == 1);
}

/* The gang scheduler keeps apart the jobs of one partition, and suspends those of lower tiers. A
 * job with priority 0 was suspended by hand, and runs at once when it is resumed. */
static bool takes_turns(const struct job_test_context *ctx, const struct job_alloc *alloc)
{
    const job_record_t *job = ctx->job;
    const job_record_t *other = is_gang_scheduled(job) ? find_job_record(alloc->job_id) : NULL;
    if (!other || !is_gang_scheduled(other) || other->priority == 0)
        return false;
    const struct preemptee *preemptee = as_preemptee(ctx, alloc);
    bool suspendable = preemptee && preemptee->mode == PREEMPT_MODE_SUSPEND;
    if (other->part_ptr == job->part_ptr)
        return suspendable || blockers_may_time_slice(job);
    return suspendable && other->part_ptr->priority_tier < job->part_ptr->priority_tier;
}

enum blocking blocking_by(const struct job_test_context *ctx, const struct node_alloc *other,
                          int lane)
{
    bool in_lane = lane != JOB_STATE_NO_LANE && other->touches[ctx->kind][lane];
    if (!in_lane && !conflict_with(ctx, other->job))
        return BLOCKING_NONE;
    const struct preemptee *preemptee = as_preemptee(ctx, other->job);
    if (preemptee &&
        (preemptee->mode == PREEMPT_MODE_CANCEL || preemptee->mode == PREEMPT_MODE_REQUEUE))
        return BLOCKING_PREEMPTABLE;
    bool may_overlap = in_lane || lane == JOB_STATE_NO_LANE;
    return may_overlap && takes_turns(ctx, other->job) ? BLOCKING_TAKES_TURNS : BLOCKING_UNTIL_END;
}

/* Slurm moves a suspended job's end time only when it resumes the job. */
static time_t end_of(const struct job_test_context *ctx, const struct job_alloc *alloc)
{
    const job_record_t *job = find_job_record(alloc->job_id);
    time_t end = job ? job->end_time : 0;
    if (job && IS_JOB_SUSPENDED(job))
        end = ctx->now - job->pre_sus_time +
              (job->time_limit < NO_VAL ? 60L * job->time_limit : UNLIMITED_S);
    return MAX(end, ctx->now + 1);
}

int64_t blockers_cost(const struct job_test_context *ctx, int node, int lane)
{
    const struct node_usage *usage = &ctx->allocs->nodes[node];
    if (lane == JOB_STATE_NO_LANE && usage->protected_jobs == 0)
        return 0;
    int64_t end = 0, last_rank = 0, count = 0;
    FOR_EACH_ALLOC_ON (other, usage) {
        enum blocking blocking = blocking_by(ctx, other, lane);
        if (blocking == BLOCKING_UNTIL_END && !test_may_wait(ctx))
            return ctx->now + 1;
        if (blocking == BLOCKING_UNTIL_END)
            end = MAX(end, end_of(ctx, other->job));
        else if (blocking != BLOCKING_NONE && as_preemptee(ctx, other->job))
            last_rank = MAX(last_rank, other->job->rank);
        count += blocking != BLOCKING_NONE;
    }
    return end ? end : last_rank + count;
}

/* Returns a flag for each preemptee, which the caller frees. */
static bool *find_blockers(const struct job_test_context *ctx, int lane, bool only_preemptable)
{
    bool *found = xcalloc(ctx->preemptee_count + 1, sizeof *found);
    FOR_EACH_NODE (node, ctx->nodes) {
        const struct node_usage *usage = &ctx->allocs->nodes[node];
        if (lane == JOB_STATE_NO_LANE && usage->protected_jobs == 0)
            continue;
        FOR_EACH_ALLOC_ON (other, usage) {
            enum blocking blocking =
                as_preemptee(ctx, other->job) ? blocking_by(ctx, other, lane) : BLOCKING_NONE;
            if (only_preemptable ? blocking == BLOCKING_PREEMPTABLE : blocking != BLOCKING_NONE)
                found[other->job->rank] = true;
        }
    }
    return found;
}

slurm_list_t blockers_order_candidates(const struct job_test_context *ctx, int lane)
{
    if (ctx->preemptee_count == 0)
        return NULL;
    bool *blocks = find_blockers(ctx, lane, false);
    slurm_list_t ordered = list_create(NULL);
    for (int pass = 0; pass < 2; pass++)
        for (int rank = 0; rank < ctx->preemptee_count; rank++)
            if (blocks[rank] == (pass == 0))
                list_append(ordered, ctx->preemptees[rank].job);
    xfree(blocks);
    return ordered;
}

static int is_same(void *job, void *wanted)
{
    return job == wanted;
}

bool blockers_preempt(const struct job_test_context *ctx, int lane)
{
    slurm_list_t *preempted = ctx->test->preempted;
    if (!preempted || ctx->preemptee_count == 0)
        return false;
    bool *must_end = find_blockers(ctx, lane, true);
    for (int rank = 0; rank < ctx->preemptee_count; rank++) {
        if (!must_end[rank])
            continue;
        if (!*preempted)
            *preempted = list_create(NULL);
        if (!list_find_first(*preempted, is_same, ctx->preemptees[rank].job))
            list_append(*preempted, ctx->preemptees[rank].job);
    }
    xfree(must_end);
    return *preempted && list_count(*preempted) > 0;
}
