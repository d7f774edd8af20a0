/* cons_tres is given up to three tests, each only if the one before failed:
 *
 *     1. Can the job start on the nodes that model/sched/pairing.h prefers?
 *     2. Can it start on any free lanes with allowed partners? The model ignores GRES, switches
 *        and required nodes, so jobs with such constraints rely on this test.
 *     3. When could it start, or which jobs would it have to preempt? See future_start.h.
 *
 * If the job would start on several leaf switches, the first two are repeated on the fewest leaves
 * that cons_tres finds when partners are ignored. Every test ends in grant_offer().
 */
#include "selector/ctld/allocate.h"

#include <limits.h>
#include <stdio.h>

#include "selector/ctld/blockers.h"
#include "selector/ctld/future_start.h"
#include "selector/ctld/grant.h"
#include "selector/shared/job.h"

static long cpus_on_a_node(const struct job_test_context *ctx)
{
    return ((long)ctx->job->details->min_cpus + ctx->sched_job.nodes - 1) / ctx->sched_job.nodes;
}

static bool memory_fits(const struct job_test_context *ctx, int node)
{
    uint64_t asked_mb = ctx->job->details->pn_min_memory;
    if (ctx->allocs->nodes[node].memory_mb == 0)
        return true;
    if (asked_mb & MEM_PER_CPU)
        asked_mb = (asked_mb & ~MEM_PER_CPU) * (uint64_t)cpus_on_a_node(ctx);
    return asked_mb && asked_mb <= free_memory_mb(ctx, node);
}

/* Test 1: the model's choice */

static bool is_usable(int node, int lane, bool whole, void *context)
{
    const struct job_test_context *ctx = context;
    const struct node_usage *usage = &ctx->allocs->nodes[node];
    const struct job_alloc *partner = usage->holders[!lane];
    if (usage->jobs > (partner && !whole) || !lane_is_allowed(ctx, lane) ||
        !bit_test(whole ? ctx->test->nodes : ctx->candidates, node))
        return false;
    if (ctx->state->automatic && !whole && node_must_boot(node))
        return false;
    return lane_exists(ctx, node, lane) && memory_fits(ctx, node) &&
           lane_cpus(ctx, node, lane) >= cpus_on_a_node(ctx);
}

static struct decision decide(struct job_test_context *ctx, int *nodes)
{
    const struct sched_job *next_jobs[PAIRING_LOOKAHEAD];
    struct pairing_request request = {.job = &ctx->sched_job,
                                      .now_s = (double)ctx->now,
                                      .usable = is_usable,
                                      .context = ctx,
                                      .load = ctx->load};
    if (ctx->may_defer || ctx->state->automatic)
        pending_queue_look_ahead(&ctx->allocator->pending, ctx->pairing.model.context, ctx->job,
                                 &request, next_jobs);
    if (!ctx->may_defer)
        request.deferral = NULL;
    struct decision decision = pairing_decide(&ctx->pairing, &request, nodes);
    /* The main scheduler stops at the first job that does not start, whatever the reason. */
    if (pairing_stands_aside(request.job, &decision) && ctx->test->mode == SELECT_MODE_RUN_NOW &&
        pending_queue_plain_job_could_follow(ctx->job)) {
        request.deferral = NULL;
        decision = pairing_decide(&ctx->pairing, &request, nodes);
    }
    return decision;
}

/* The model chooses the partners. cons_tres chooses among the empty nodes, because it knows their
 * weights and switches. */
static bool test_decision(struct job_test_context *ctx, const struct decision *decision,
                          const int *nodes)
{
    bit_clear_all(ctx->nodes);
    for (int i = 0; i < ctx->sched_job.nodes; i++)
        if (ctx->allocs->nodes[nodes[i]].jobs > 0)
            offer_add(ctx, nodes[i], decision->lane);
    bitstr_t *shared = bit_copy(ctx->nodes);
    details_t *details = ctx->job->details;
    int shared_count = bit_set_count(shared);
    /* The topology plugins log an error for required nodes that they cannot connect. */
    if (shared_count == ctx->sched_job.nodes || (shared_count && HAS_SEGMENTS(details)) ||
        switch_map_span(&ctx->allocator->switch_map, shared).switches[0] > 1) {
        for (int i = 0; i < ctx->sched_job.nodes; i++)
            offer_add(ctx, nodes[i], decision->lane);
    } else {
        FOR_EACH_NODE (node, ctx->candidates)
            if (ctx->allocs->nodes[node].jobs == 0 && lane_exists(ctx, node, decision->lane))
                offer_add(ctx, node, decision->lane);
        details->req_node_bitmap = shared_count ? shared : NULL;
    }
    ctx->as_decided = grant_offer_now(ctx, decision->lane, 0);
    details->req_node_bitmap = NULL;
    FREE_NULL_BITMAP(shared);
    return ctx->as_decided;
}

/* Test 2: any free lanes */

static bool test_free_lanes(struct job_test_context *ctx, int lane, uint64_t flags)
{
    const char *wait_reason = "resources";
    int free_lanes = 0;
    bit_clear_all(ctx->nodes);
    FOR_EACH_NODE (node, ctx->candidates) {
        if (!lane_is_free(ctx, node, lane) || !lane_exists(ctx, node, lane))
            continue;
        free_lanes++;
        const char *conflict = blockers_conflict(ctx, node);
        if (conflict) {
            wait_reason = conflict;
            continue;
        }
        if (!memory_fits(ctx, node))
            wait_reason = "memory";
        offer_add(ctx, node, lane);
    }
    if (free_lanes >= (int)ctx->test->min_nodes)
        ctx->wait_reason = wait_reason;
    return grant_offer_now(ctx, lane, flags);
}

static bool test_either_lane(struct job_test_context *ctx, uint64_t flags)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (lane_is_allowed(ctx, lane) && test_free_lanes(ctx, lane, flags))
            return true;
    return false;
}

/* Entry point */

static void log_advice(const struct job_test_context *ctx, const struct decision *decision)
{
    if (decision->action == PAIRING_START)
        info("weft: advice for JobId=%u: lane %d beside JobId=%u, at %.2f times compact speed",
             ctx->job->job_id, decision->lane, decision->other_job, decision->speedup);
    else
        info("weft: advice for JobId=%u: wait (%s, JobId=%u)", ctx->job->job_id,
             pairing_reason_names[decision->reason], decision->other_job);
}

static bool start_advising(struct job_test_context *ctx, int *nodes)
{
    if (!test_either_lane(ctx, 0))
        return false;
    if (ctx->test->mode == SELECT_MODE_RUN_NOW) {
        struct decision decision = decide(ctx, nodes);
        log_advice(ctx, &decision);
    }
    return true;
}

static bool start_paired(struct job_test_context *ctx, int *nodes)
{
    /* If the model's choice fails, an automatic job runs as written and not on just any lanes. */
    if (ctx->state->automatic) {
        ctx->decision = decide(ctx, nodes);
        return ctx->decision.action == PAIRING_START && test_decision(ctx, &ctx->decision, nodes);
    }
    /* Being on the sockets next to its devices matters more to a job than its partner does. */
    if (ctx->state->isolate && ctx->job->gres_list_req && test_either_lane(ctx, GRES_ENFORCE_BIND))
        return true;
    if (ctx->job->details->req_node_bitmap)
        return test_either_lane(ctx, 0);

    struct decision decision = decide(ctx, nodes);
    ctx->deferred = decision.action == PAIRING_DEFER;
    if (decision.reason == REASON_BETTER_PARTNER) {
        ctx->wait_reason = pairing_reason_names[decision.reason];
        return false;
    }
    return (decision.action == PAIRING_START && test_decision(ctx, &decision, nodes)) ||
           test_either_lane(ctx, 0);
}

/* A partner is not worth a worse network. */
static bool start_on_fewest_switches(struct job_test_context *ctx, int *nodes)
{
    struct switch_map *switch_map = &ctx->allocator->switch_map;
    if (!start_paired(ctx, nodes))
        return false;
    if (!switch_map_covers(switch_map, ctx->nodes))
        return true;
    struct switch_span least = switch_map_span(switch_map, ctx->nodes);
    if (least.switches[0] == 1 && ctx->as_decided)
        return true;

    bitstr_t *best = bit_copy(ctx->nodes);
    for (int lane = 0; lane < LANE_COUNT && least.switches[0] > 1; lane++) {
        if (!lane_is_allowed(ctx, lane) || !test_free_lanes(ctx, lane, 0))
            continue;
        struct switch_span span = switch_map_span(switch_map, ctx->nodes);
        if (switch_span_is_smaller(span, least)) {
            least = span;
            bit_copybits(best, ctx->nodes);
        }
    }
    switch_map_keep_leaves(switch_map, best, ctx->candidates);
    FREE_NULL_BITMAP(best);
    free_job_resources(&ctx->job->job_resrcs);
    ctx->may_defer = false;
    return start_paired(ctx, nodes);
}

/* The fewest leaves on which an automatic job could start now as written, or INT_MAX. */
static int leaves_as_written(struct job_test_context *ctx)
{
    struct switch_map *switch_map = &ctx->allocator->switch_map;
    if (!switch_map_covers(switch_map, ctx->test->nodes))
        return INT_MAX;
    bitstr_t *idle = bit_copy(ctx->test->nodes);
    bit_and_not(idle, ctx->allocs->busy);
    int leaves = switch_map_fewest_leaves(switch_map, idle, ctx->sched_job.nodes / LANE_COUNT);
    FREE_NULL_BITMAP(idle);
    return leaves;
}

static bool start_automatic(struct job_test_context *ctx, int *nodes)
{
    /* Most tests are of jobs that cannot start, and this spares them a search of all the nodes. */
    if (ctx->load.idle_nodes < ctx->sched_job.nodes / LANE_COUNT && !ctx->allocs->mapped_jobs)
        return false;
    struct switch_map *switch_map = &ctx->allocator->switch_map;
    int most = leaves_as_written(ctx);
    if (most == INT_MAX)
        return start_on_fewest_switches(ctx, nodes);
    /* Counting settles most wide jobs without a test by cons_tres. */
    if (switch_map_fewest_leaves(switch_map, ctx->candidates, ctx->sched_job.nodes) > most)
        return false;
    return start_on_fewest_switches(ctx, nodes) &&
           switch_map_span(switch_map, ctx->nodes).switches[0] <= most;
}

static bool fits_idle_lanes(struct job_test_context *ctx)
{
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        if (!lane_is_allowed(ctx, lane))
            continue;
        bit_clear_all(ctx->nodes);
        FOR_EACH_NODE (node, ctx->test->nodes)
            if (lane_exists(ctx, node, lane))
                offer_add(ctx, node, lane);
        if (offer_test(ctx, NULL))
            return true;
    }
    return false;
}

static struct job_test_context open_context(struct allocator *allocator,
                                            const struct profiles *profiles,
                                            const struct job_test *test, struct job_state *state)
{
    struct alloc_state *allocs = &allocator->allocs;
    int node_count = (int)MAX(test->min_nodes, MIN(test->req_nodes, (uint32_t)allocs->node_count));
    struct job_test_context ctx = offer_open(allocator, test);
    ctx.state = state;
    ctx.kind = lane_kind_of(state);
    ctx.limits = lane_limits_of(test->job, test->min_nodes);
    ctx.sched_job = job_to_sched_job(test->job, state, profiles, node_count);
    ctx.pairing = (struct pairing){&allocator->policy.pairing, allocs->lane_map,
                                   speedup_model_of_profiles(profiles), &allocator->yield};
    ctx.candidates = bit_copy(test->nodes);
    /* Only backfill lets a later job overtake a deferred one. A job that may preempt others has no
     * reason to defer, and one that has done so must take what it has freed. */
    ctx.may_defer = xstrcmp(slurm_conf.schedtype, "sched/backfill") == 0 && !test->preemptable &&
                    !test->job->details->preempt_start_time &&
                    !(state->automatic && allocator->policy.advise);
    ctx.wait_reason = pairing_reason_names[REASON_NO_LANES];
    return ctx;
}

int allocate_plain(struct allocator *allocator, const struct job_test *test)
{
    struct job_test_context ctx = offer_open(allocator, test);
    return offer_close(&ctx, future_start_test(&ctx));
}

int allocate_lane(struct allocator *allocator, const struct profiles *profiles,
                  const struct job_test *test, struct job_state *state)
{
    struct job_test_context ctx = open_context(allocator, profiles, test, state);
    if (test->mode == SELECT_MODE_TEST_ONLY)
        return offer_close(&ctx, fits_idle_lanes(&ctx));
    int *nodes = xcalloc(ctx.sched_job.nodes, sizeof *nodes);
    bool starts =
        (allocator->policy.advise ? start_advising : start_on_fewest_switches)(&ctx, nodes);
    bool found = starts || (!ctx.deferred && future_start_test(&ctx));
    snprintf(state->waits, sizeof state->waits, "%s", starts ? "" : ctx.wait_reason);
    xfree(nodes);
    return offer_close(&ctx, found);
}

struct decision allocate_automatic(struct allocator *allocator, const struct profiles *profiles,
                                   const struct job_test *test, struct job_state *state,
                                   struct partition_load load)
{
    struct job_test_context ctx = open_context(allocator, profiles, test, state);
    ctx.load = load;
    int *nodes = xcalloc(ctx.sched_job.nodes, sizeof *nodes);
    ctx.decision.action = PAIRING_COMPACT;
    bool starts = start_automatic(&ctx, nodes);
    struct decision decision = ctx.decision;
    if (decision.action == PAIRING_START && !starts) {
        decision.action = PAIRING_COMPACT;
        free_job_resources(&ctx.job->job_resrcs);
    }
    /* An automatic job takes only free lanes. */
    if (decision.action == PAIRING_WAIT &&
        (test->mode == SELECT_MODE_RUN_NOW || !future_start_test(&ctx)))
        decision.action = PAIRING_DEFER;
    xfree(nodes);
    offer_close(&ctx, decision.action == PAIRING_START || decision.action == PAIRING_WAIT);
    return decision;
}
