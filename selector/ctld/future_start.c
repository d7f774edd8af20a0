/* cons_tres would preempt, or wait for, only the jobs on the cores that it picks. So the nodes are
 * ranked by what blocks them, and cons_tres is offered the best few, and then more until it
 * accepts.
 */
#include "selector/ctld/future_start.h"

#include <stdlib.h>

#include "selector/ctld/blockers.h"
#include "selector/ctld/grant.h"

#define NEVER INT64_MAX
#define WIDENING 8 /* each offer adds this many times as many nodes as the one before */

struct ranking {
    int lane;
    int64_t *costs;  /* of each node; see blockers_cost() */
    int64_t *sorted; /* of the nodes that the job could have */
    int count;
    int64_t least; /* the lowest cost within which there are enough nodes, or NEVER */
};

static int by_cost(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static struct ranking rank_nodes(const struct job_test_context *ctx, int lane)
{
    int room = ctx->allocs->node_count + 1, blocked = 0;
    struct ranking ranking = {.lane = lane, .least = NEVER};
    if (lane != JOB_STATE_NO_LANE && !lane_is_allowed(ctx, lane))
        return ranking;
    ranking.costs = xcalloc(2 * (size_t)room, sizeof *ranking.costs);
    int64_t *end = ranking.costs + 2 * (size_t)room, required_cost = 0;
    bitstr_t *required = ctx->job->details->req_node_bitmap;
    FOR_EACH_NODE (node, ctx->test->nodes) {
        bool exists = lane == JOB_STATE_NO_LANE || lane_exists(ctx, node, lane);
        int64_t cost = exists ? blockers_cost(ctx, node, lane) : NEVER;
        ranking.costs[node] = cost = cost > ctx->now && !test_may_wait(ctx) ? NEVER : cost;
        if (required && bit_test(required, node))
            required_cost = MAX(required_cost, cost);
        ranking.count += cost != NEVER;
        if (cost != NEVER && cost > 0)
            *(end - ++blocked) = cost;
    }
    qsort(end - blocked, blocked, sizeof *end, by_cost);
    ranking.sorted = end - ranking.count;
    if (ranking.count >= (int)ctx->test->min_nodes)
        ranking.least = MAX(ranking.sorted[ctx->test->min_nodes - 1], required_cost);
    return ranking;
}

/* A plain job suspends a protected one only if they have a core in common. `confined` keeps it to
 * that job's lane. Returns whether that makes a difference on this node. */
static bool offer_whole_node(struct job_test_context *ctx, int node, bool confined)
{
    bit_set(ctx->nodes, node);
    ctx->barred[node] = ctx->reserved ? ctx->reserved[node] : NULL;
    if (!confined || ctx->barred[node] || ctx->allocs->nodes[node].protected_jobs == 0)
        return false;
    FOR_EACH_ALLOC_ON (other, &ctx->allocs->nodes[node])
        if (blocking_by(ctx, other, JOB_STATE_NO_LANE) == BLOCKING_TAKES_TURNS)
            ctx->barred[node] = job_alloc_lane(ctx->allocs, other->job, node)->others;
    return ctx->barred[node] != NULL;
}

/* Returns whether `confined` has made a difference. */
static bool offer_within(struct job_test_context *ctx, const struct ranking *ranking, int64_t limit,
                         bool confined)
{
    bool differs = false;
    bit_clear_all(ctx->nodes);
    FOR_EACH_NODE (node, ctx->test->nodes) {
        if (ranking->costs[node] > limit)
            continue;
        if (ranking->lane == JOB_STATE_NO_LANE)
            differs |= offer_whole_node(ctx, node, confined);
        else
            offer_add(ctx, node, ranking->lane);
    }
    return differs;
}

static bool test_within(struct job_test_context *ctx, const struct ranking *ranking, int64_t limit)
{
    if (offer_within(ctx, ranking, limit, ctx->test->mode == SELECT_MODE_RUN_NOW)) {
        if (grant_offer(ctx, ranking->lane))
            return true;
        offer_within(ctx, ranking, limit, false);
    }
    return grant_offer(ctx, ranking->lane);
}

static int count_within(const struct ranking *ranking, int64_t limit)
{
    int count = ranking->count;
    while (count > 0 && ranking->sorted[count - 1] > limit)
        count--;
    return count;
}

/* A start that cons_tres has put off, for memory or a device, may be sooner on other nodes. */
static bool search(struct job_test_context *ctx, const struct ranking *ranking)
{
    int64_t limit = ranking->least, best_limit = NEVER, best_start = NEVER;
    for (long more = ctx->test->min_nodes; limit != NEVER; more *= WIDENING) {
        bool found = test_within(ctx, ranking, limit);
        if (found && (ctx->test->mode == SELECT_MODE_RUN_NOW || ctx->job->start_time <= time(NULL)))
            return true;
        if (found && ctx->job->start_time < best_start) {
            best_start = ctx->job->start_time;
            best_limit = limit;
        }
        int offered = count_within(ranking, limit), useful = count_within(ranking, best_start - 1);
        if (offered >= useful)
            break;
        limit = ranking->sorted[MIN(offered + more, useful) - 1];
    }
    return best_limit != NEVER && (best_limit == limit || test_within(ctx, ranking, best_limit));
}

bool future_start_test(struct job_test_context *ctx)
{
    if (ctx->state && !test_may_wait(ctx) && !ctx->test->preemptable &&
        !blockers_may_time_slice(ctx->job))
        return false;
    blockers_read_candidates(ctx);
    struct ranking first = rank_nodes(ctx, ctx->state ? 0 : JOB_STATE_NO_LANE);
    struct ranking second = ctx->state ? rank_nodes(ctx, 1) : (struct ranking){.least = NEVER};
    bool found = second.least < first.least ? search(ctx, &second) || search(ctx, &first)
                                            : search(ctx, &first) || search(ctx, &second);
    xfree(first.costs);
    xfree(second.costs);
    return found;
}
