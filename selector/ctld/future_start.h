/* The job test where other jobs are in the way: they are preempted, take turns, or are waited for.
 */
#ifndef WEFT_SELECTOR_CTLD_FUTURE_START_H
#define WEFT_SELECTOR_CTLD_FUTURE_START_H

#include "selector/ctld/offer.h"

/* Whether the job can start by preemption or gang scheduling or, if the test's mode asks for an
 * estimate, at a later time. For a plain job, also whether it can simply start. The chosen nodes
 * are left in ctx->nodes. */
bool future_start_test(struct job_test_context *ctx);

#endif
