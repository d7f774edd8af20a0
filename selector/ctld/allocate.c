/* cons_tres is given up to three tests, each only if the one before failed:
 *
 *     1. Can the job start on the nodes that model/sched/pairing.h prefers?
 *     2. Can it start on any free lanes with allowed partners? The model ignores GRES, switches
 *        and required nodes, so jobs with such constraints rely on this test.
 *     3. When could it start, or which jobs would it have to preempt?
 *
 * If the job would start on several leaf switches, the first two are repeated on the fewest leaves
 * that cons_tres finds when partners are ignored.
 */
#include "selector/ctld/allocate.h"

#include <stdio.h>
#include <stdlib.h>

#include "model/sched/shape.h"
#include "selector/ctld/offer.h"
#include "selector/shared/job.h"

#define NEVER ((time_t)INT64_MAX)

static const char *find_conflict(const struct job_test_context *ctx,
                                 const struct job_alloc *partner)
{
    const struct sched_job *other =
        lane_map_job(ctx->allocs->lane_map, partner->nodes[0].node, partner->lane);
    enum pairing_reason reason = pairing_rate(&ctx->pairing, &ctx->sched_job, other).reason;
    bool is_about_speed = reason == REASON_SLOWDOWN || reason == REASON_LARGER_PARTNER;
    if (!reason || (is_about_speed && ctx->allocator->policy.advise))
        return NULL;
    return pairing_reason_names[reason];
}

/* The job on that lane, or NULL. Its `conflict` and `end_time` are valid for this test. */
static const struct job_alloc *holder_of(const struct job_test_context *ctx, int node, int lane)
{
    struct job_alloc *alloc = ctx->allocs->nodes[node].holders[lane];
    if (alloc && alloc->rated_in != ctx->allocator->tests) {
        const job_record_t *job = find_job_record(alloc->job_id);
        alloc->rated_in = ctx->allocator->tests;
        alloc->conflict = find_conflict(ctx, alloc);
        alloc->end_time = MAX(job ? job->end_time : 0, ctx->now + 1);
    }
    return alloc;
}

static bool lane_is_allowed(const struct job_test_context *ctx, int lane)
{
    return ctx->state->asked_lane == JOB_STATE_NO_LANE || ctx->state->asked_lane == lane;
}

/* Whether the job could have the lane if no job ran. */
static bool lane_exists(const struct job_test_context *ctx, int node, int lane)
{
    const struct lane *cores = lane_at(ctx, node, lane);
    bitstr_t *reserved = ctx->reserved ? ctx->reserved[node] : NULL;
    return cores->width > 0 && !(reserved && bit_overlap_any(reserved, cores->cores));
}

static bool lane_is_free(const struct job_test_context *ctx, int node, int lane)
{
    return ctx->allocs->nodes[node].jobs_on[ctx->kind][lane] == 0;
}

static long lane_cpus(const struct job_test_context *ctx, int node, int lane)
{
    const details_t *details = ctx->job->details;
    struct shape shape = {.cpus_per_task = details->cpus_per_task};
    if (details->mc_ptr) {
        shape.threads_per_core = details->mc_ptr->threads_per_core;
        shape.tasks_per_core = details->mc_ptr->ntasks_per_core;
    }
    return lane_at(ctx, node, lane)->width *
           shape_cpus_per_core(&shape, node_record_table_ptr[node]->tpc);
}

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
    if (!bit_test(whole ? ctx->test->nodes : ctx->candidates, node) ||
        !lane_is_allowed(ctx, lane) || usage->jobs > (partner && !whole))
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
    /* Only backfill lets a later job overtake a deferred one. A job that may preempt others has no
     * reason to defer. */
    bool may_defer = xstrcmp(slurm_conf.schedtype, "sched/backfill") == 0 && !ctx->test->preemptable;
    if (may_defer || ctx->state->automatic)
        pending_queue_look_ahead(&ctx->allocator->pending, ctx->pairing.model.context, ctx->job,
                                 &request, next_jobs);
    if (!may_defer || (ctx->state->automatic && ctx->allocator->policy.advise))
        request.deferral = NULL;
    if (!ctx->may_defer)
        request.deferral = NULL;
    struct decision decision = pairing_decide(&ctx->pairing, &request, nodes);
    /* The main scheduler stops at the first job that does not start, whatever the reason. */
    if (decision.reason == REASON_BETTER_PARTNER && ctx->test->mode == SELECT_MODE_RUN_NOW &&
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
    ctx->as_decided = offer_test_now(ctx, decision->lane, 0);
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
        const struct job_alloc *partner = holder_of(ctx, node, !lane);
        if (partner && partner->conflict) {
            wait_reason = partner->conflict;
            continue;
        }
        if (ctx->state->protect_permille && alloc_state_has_unmapped_job(ctx->allocs, node)) {
            wait_reason = pairing_reason_names[REASON_PROTECTION];
            continue;
        }
        if (!memory_fits(ctx, node))
            wait_reason = "memory";
        offer_add(ctx, node, lane);
    }
    if (free_lanes >= (int)ctx->test->min_nodes)
        ctx->wait_reason = wait_reason;
    return offer_test_now(ctx, lane, flags);
}

static bool test_either_lane(struct job_test_context *ctx, uint64_t flags)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (lane_is_allowed(ctx, lane) && test_free_lanes(ctx, lane, flags))
            return true;
    return false;
}

/* Test 3: later, or by preemption */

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

static bool test_future_start(struct job_test_context *ctx)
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

static struct job_test_context open_context(struct allocator *allocator,
                                            const struct profiles *profiles,
                                            const struct job_test *test, struct job_state *state)
{
    struct alloc_state *allocs = &allocator->allocs;
    int node_count = (int)MAX(test->min_nodes, MIN(test->req_nodes, (uint32_t)allocs->node_count));
    struct job_test_context ctx = {
        .allocator = allocator,
        .allocs = allocs,
        .test = test,
        .job = test->job,
        .state = state,
        .kind = lane_kind_of(state),
        .sched_job = job_to_sched_job(test->job, state, profiles, node_count),
        .pairing = {&allocator->policy.pairing, allocs->lane_map,
                    speedup_model_of_profiles(profiles), &allocator->yield},
        .now = time(NULL),
        .reserved = reserved_cores_take(&allocator->stock, test),
        .candidates = bit_copy(test->nodes),
        .may_defer = true,
        .nodes = bit_copy(test->nodes),
        .barred = xcalloc(allocs->node_count + 1, sizeof(bitstr_t *)),
        .wait_reason = pairing_reason_names[REASON_NO_LANES],
    };
    allocator->tests++;
    return ctx;
}

static void close_context(struct job_test_context *ctx)
{
    xfree(ctx->barred);
    FREE_NULL_BITMAP(ctx->nodes);
    FREE_NULL_BITMAP(ctx->candidates);
    reserved_cores_release(&ctx->allocator->stock, ctx->reserved);
}

int allocate_lane(struct allocator *allocator, const struct profiles *profiles,
                  const struct job_test *test, struct job_state *state)
{
    struct job_test_context ctx = open_context(allocator, profiles, test, state);
    int *nodes = xcalloc(ctx.sched_job.nodes, sizeof *nodes);
    bool starts =
        (allocator->policy.advise ? start_advising : start_on_fewest_switches)(&ctx, nodes);
    bool found = starts || (!ctx.deferred && test_future_start(&ctx));
    if (found)
        bit_copybits(test->nodes, ctx.nodes);
    snprintf(state->waits, sizeof state->waits, "%s", starts ? "" : ctx.wait_reason);

    xfree(nodes);
    close_context(&ctx);
    return found ? SLURM_SUCCESS : SLURM_ERROR;
}

struct decision allocate_automatic(struct allocator *allocator, const struct profiles *profiles,
                                   const struct job_test *test, struct job_state *state,
                                   struct partition_load load)
{
    struct job_test_context ctx = open_context(allocator, profiles, test, state);
    ctx.load = load;
    int *nodes = xcalloc(ctx.sched_job.nodes, sizeof *nodes);
    bool starts = start_on_fewest_switches(&ctx, nodes);
    struct decision decision = ctx.decision;
    if (decision.action == PAIRING_START && !starts)
        decision.action = PAIRING_COMPACT;
    if (decision.action == PAIRING_WAIT && !test_future_start(&ctx))
        decision.action = PAIRING_DEFER;
    if (decision.action == PAIRING_START || decision.action == PAIRING_WAIT)
        bit_copybits(test->nodes, ctx.nodes);
    xfree(nodes);
    close_context(&ctx);
    return decision;
}
