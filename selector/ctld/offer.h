/* Runs cons_tres's job test on an offer: a set of nodes and, for a striped job, one lane of each.
 */
#ifndef WEFT_SELECTOR_CTLD_OFFER_H
#define WEFT_SELECTOR_CTLD_OFFER_H

#include "selector/ctld/allocate.h"
#include "selector/ctld/lane_limits.h"

/* A job that Slurm allows the tested job to preempt. */
struct preemptee {
    job_record_t *job;
    uint16_t mode;
};

/* The state of one job test. */
struct job_test_context {
    struct allocator *allocator;
    struct alloc_state *allocs;
    const struct job_test *test;
    job_record_t *job;
    time_t now;
    bitstr_t **reserved;
    struct preemptee *preemptees; /* in the order in which Slurm would preempt them */
    int preemptee_count;
    int status; /* cons_tres's latest answer, if `asked_cons_tres` */

    /* For a plain job, the members from here to the offer are zero. */
    struct job_state *state;
    struct lane_limits limits;
    struct sched_job sched_job;
    struct pairing pairing;
    struct partition_load load; /* only for an automatic job */
    enum lane_kind kind;
    bitstr_t *candidates; /* for starting on a lane: the test's nodes, or some of their leaves */

    /* The offer: the nodes that cons_tres may use, and the cores on each that it may not. */
    bitstr_t *nodes;
    bitstr_t **barred;
    int lane;

    bool asked_cons_tres;
    bool may_defer;
    bool as_decided; /* cons_tres has accepted the nodes that the model chose */
    bool deferred;   /* it gets no start time either, so backfill reserves nothing for it */
    struct decision decision; /* the latest, for an automatic job */
    const char *wait_reason;  /* the best guess at why the job cannot start */
};

/* Begins a test, as for a plain job. */
struct job_test_context offer_open(struct allocator *allocator, const struct job_test *test);

/* Ends it, and returns the status for Slurm. If `found`, the answer is ctx->nodes. */
int offer_close(struct job_test_context *ctx, bool found);

/* Whether a later start would answer the test. */
static inline bool test_may_wait(const struct job_test_context *ctx)
{
    return ctx->test->mode == SELECT_MODE_WILL_RUN && !(ctx->job->bit_flags & TEST_NOW_ONLY);
}

static inline const struct lane *lane_at(const struct job_test_context *ctx, int node, int lane)
{
    return alloc_state_lane(ctx->allocs, node, ctx->kind, lane);
}

static inline uint64_t node_memory_mb(int node)
{
    const node_record_t *record = node_record_table_ptr[node];
    return record->real_memory - MIN(record->mem_spec_limit, record->real_memory);
}

static inline uint64_t free_memory_mb(const struct job_test_context *ctx, int node)
{
    return node_memory_mb(node) - MIN(ctx->allocs->nodes[node].memory_mb, node_memory_mb(node));
}

static inline bool lane_is_allowed(const struct job_test_context *ctx, int lane)
{
    return ctx->state->asked_lane == JOB_STATE_NO_LANE || ctx->state->asked_lane == lane;
}

/* Whether the job could have the lane if no job ran. */
static inline bool lane_exists(const struct job_test_context *ctx, int node, int lane)
{
    const struct lane *cores = lane_at(ctx, node, lane);
    bitstr_t *reserved = ctx->reserved ? ctx->reserved[node] : NULL;
    const node_record_t *record = node_record_table_ptr[node];
    return cores->width > 0 && (uint64_t)cores->width * record->tpc <= ctx->limits.node_cpus &&
           geometry_fits_partition(record, ctx->job->part_ptr) &&
           !(reserved && bit_overlap_any(reserved, cores->cores));
}

static inline bool lane_is_free(const struct job_test_context *ctx, int node, int lane)
{
    return ctx->allocs->nodes[node].jobs_on[ctx->kind][lane] == 0;
}

static inline bool node_must_boot(int node)
{
    const node_record_t *record = node_record_table_ptr[node];
    return IS_NODE_POWERED_DOWN(record) || IS_NODE_POWERING_UP(record);
}

/* The CPUs of that lane which the job could use. */
long lane_cpus(const struct job_test_context *ctx, int node, int lane);

static inline void offer_add(struct job_test_context *ctx, int node, int lane)
{
    bit_set(ctx->nodes, node);
    ctx->barred[node] = lane_at(ctx, node, lane)->others;
    ctx->lane = lane;
}

/* Whether cons_tres accepts the job on the offer. It leaves its choice in ctx->nodes. Unless the
 * mode is SELECT_MODE_TEST_ONLY, call grant_offer() instead. */
bool offer_test(struct job_test_context *ctx, slurm_list_t preemptable);

#endif
