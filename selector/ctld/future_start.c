#include "selector/ctld/future_start.h"

#include <stdlib.h>

#define NEVER ((time_t)INT64_MAX)

/* The mapped job that must end before the tested job can have this lane: the lane's holder or a
 * conflicting partner, whichever ends later. NULL if there is neither. */
static const struct job_alloc *last_blocking_job(const struct job_test_context *ctx, int node,
                                                 int lane)
{
    const struct job_alloc *holder = holder_of(ctx, node, lane);
    const struct job_alloc *partner = holder_of(ctx, node, !lane);
    if (partner && partner->conflict && (!holder || partner->end_time > holder->end_time))
        return partner;
    return holder;
}

static int by_time(const void *a, const void *b)
{
    time_t first = *(const time_t *)a, second = *(const time_t *)b;
    return (first > second) - (first < second);
}

/* The time at which enough nodes will have this lane free, counting only mapped jobs. */
static time_t earliest_start(const struct job_test_context *ctx, int lane)
{
    time_t *ready = xcalloc(ctx->allocs->node_count + 1, sizeof *ready);
    uint32_t count = 0, needed = ctx->test->min_nodes;
    FOR_EACH_NODE (node, ctx->test->nodes) {
        const struct job_alloc *alloc = last_blocking_job(ctx, node, lane);
        if (alloc)
            ready[count++] = alloc->end_time;
        else if (lane_is_free(ctx, node, lane) && --needed == 0)
            break;
    }
    qsort(ready, needed ? count : 0, sizeof *ready, by_time);
    time_t start = needed == 0 ? ctx->now : needed <= count ? ready[needed - 1] : NEVER;
    xfree(ready);
    return start;
}

/* To make cons_tres wait for a conflicting partner, offer it that partner's lane. To make it wait
 * for all the jobs that hold part of a lane, request as many CPUs as the lane has. */
static bool test_later(struct job_test_context *ctx, int lane, bool whole_lanes)
{
    details_t *details = ctx->job->details;
    uint32_t asked_cpus = details->pn_min_cpus;
    long narrowest = UINT16_MAX;
    bool partly_held = false;
    bit_clear_all(ctx->nodes);
    FOR_EACH_NODE (node, ctx->test->nodes) {
        if (!lane_exists(ctx, node, lane))
            continue;
        const struct job_alloc *alloc = last_blocking_job(ctx, node, lane);
        bool other_lane = alloc && alloc->state.isolate == ctx->state->isolate;
        offer_add(ctx, node, other_lane ? alloc->lane : lane);
        partly_held |= !other_lane && !lane_is_free(ctx, node, lane);
        narrowest = MIN(narrowest, lane_cpus(ctx, node, other_lane ? alloc->lane : lane));
    }
    if (whole_lanes && partly_held)
        details->pn_min_cpus = MAX(asked_cpus, (uint32_t)narrowest);
    bool found = (whole_lanes || partly_held) && offer_test(ctx, ctx->test->preemptable);
    details->pn_min_cpus = asked_cpus;
    return found;
}

/* Whether cons_tres chose jobs to preempt. If not, it has only found a free part of a lane, and the
 * allocation is discarded. */
static bool preempts(const struct job_test_context *ctx)
{
    slurm_list_t *preempted = ctx->test->preempted;
    if (slurm_conf.preempt_mode & PREEMPT_MODE_GANG ||
        (preempted && *preempted && list_count(*preempted) > 0))
        return true;
    free_job_resources(&ctx->job->job_resrcs);
    return false;
}

bool future_start_test(struct job_test_context *ctx)
{
    bool estimate = ctx->test->mode == SELECT_MODE_WILL_RUN;
    if (!ctx->test->preemptable && (!estimate || ctx->job->bit_flags & TEST_NOW_ONLY))
        return false;
    int first = earliest_start(ctx, 1) < earliest_start(ctx, 0);
    for (int i = 0; i < LANE_COUNT; i++) {
        int lane = first ^ i;
        if (!lane_is_allowed(ctx, lane))
            continue;
        /* With --mem-per-cpu, the memory for a whole lane may be more than a node has. */
        if (estimate ? test_later(ctx, lane, true) || test_later(ctx, lane, false)
                     : test_later(ctx, lane, true) && preempts(ctx))
            return true;
    }
    return false;
}
