/* The jobs that keep the tested job off a node, and what it takes to get past them.
 *
 * A job *blocks* a lane if it holds any of its cores, or if it holds other cores of the node and
 * may not share it with the tested job. Suspended jobs count, because Slurm resumes them without a
 * job test. A plain job asks with JOB_STATE_NO_LANE, and only protected jobs block it.
 */
#ifndef WEFT_SELECTOR_CTLD_BLOCKERS_H
#define WEFT_SELECTOR_CTLD_BLOCKERS_H

#include "selector/ctld/offer.h"

enum blocking {
    BLOCKING_NONE,
    BLOCKING_TAKES_TURNS, /* gang scheduling never runs both, if they have a core in common */
    BLOCKING_PREEMPTABLE, /* the tested job may have it cancelled or requeued */
    BLOCKING_UNTIL_END
};

/* Until this is called, no job counts as preemptable. */
void blockers_read_candidates(struct job_test_context *ctx);

/* Whether gang scheduling lets the tested job take turns with other jobs of its partition. */
bool blockers_may_time_slice(const job_record_t *job);

enum blocking blocking_by(const struct job_test_context *ctx, const struct node_alloc *other,
                          int lane);

/* The pairing rule that keeps the job off this free lane, or NULL. */
const char *blockers_conflict(const struct job_test_context *ctx, int node);

/* 0 if nothing blocks the lane. Above ctx->now, it is the time when the last blocker that must be
 * waited for ends, if the test may wait at all. In between, a lower number means victims that Slurm
 * would preempt sooner. */
int64_t blockers_cost(const struct job_test_context *ctx, int node, int lane);

/* The candidates for preemption, with those that block the lane on ctx->nodes in front, or NULL if
 * there are none. The caller destroys the list. */
slurm_list_t blockers_order_candidates(const struct job_test_context *ctx, int lane);

/* Adds the preemptable blockers on ctx->nodes to the test's list of jobs to preempt. Returns
 * whether that list has any job. */
bool blockers_preempt(const struct job_test_context *ctx, int lane);

#endif
