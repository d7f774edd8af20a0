/* The test of a striped job: what to ask cons_tres for, so that it gives the job one whole lane of
 * each node, beside partners that suit it. */
#ifndef WEFT_SELECTOR_CTLD_ALLOCATE_H
#define WEFT_SELECTOR_CTLD_ALLOCATE_H

#include "model/sched/policy.h"
#include "selector/ctld/alloc_state.h"
#include "selector/ctld/pending_queue.h"

struct allocator {
    struct cons_tres stock;
    struct policy policy;
    struct alloc_state allocs;
    struct pending_queue pending;
    uint64_t tests; /* so far */
};

/* Answers as select_p_job_test() does, in the modes RUN_NOW and WILL_RUN. It notes in the permit
 * why the job cannot start now. */
int allocate_lane(struct allocator *allocator, const struct profiles *profiles,
                  const struct job_test *test, struct job_state *state);

#endif
