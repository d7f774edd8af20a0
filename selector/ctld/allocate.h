/* The job tests. They restrict the nodes and cores that cons_tres may use, so that a striped job
 * gets one whole lane of each node, beside suitable partners, and no job disturbs a protected one.
 */
#ifndef WEFT_SELECTOR_CTLD_ALLOCATE_H
#define WEFT_SELECTOR_CTLD_ALLOCATE_H

#include "model/sched/policy.h"
#include "selector/ctld/alloc_state.h"
#include "selector/ctld/pending_queue.h"
#include "selector/ctld/switch_map.h"

struct allocator {
    struct cons_tres stock;
    struct policy policy;
    struct alloc_state allocs;
    struct pending_queue pending;
    struct switch_map switch_map;
    struct yield yield;
    uint64_t tests; /* the number of job tests so far */
};

/* Implements select_p_job_test() for a job that takes no lane, in SELECT_MODE_RUN_NOW and
 * SELECT_MODE_WILL_RUN. */
int allocate_plain(struct allocator *allocator, const struct job_test *test);

/* Implements it for a striped job. Unless the mode is SELECT_MODE_TEST_ONLY, it sets state->waits
 * to the reason why the job cannot start now, or to "". */
int allocate_lane(struct allocator *allocator, const struct profiles *profiles,
                  const struct job_test *test, struct job_state *state);

/* The same for an automatic job, to which the caller has given its shape on lanes. Returns what the
 * model decided, or PAIRING_COMPACT if cons_tres refused that. PAIRING_WAIT is returned only if a
 * start time was found. test->nodes is changed only for PAIRING_START and PAIRING_WAIT. */
struct decision allocate_automatic(struct allocator *allocator, const struct profiles *profiles,
                                   const struct job_test *test, struct job_state *state,
                                   struct partition_load load);

#endif
