/* The job test for a striped job that cannot start now. */
#ifndef WEFT_SELECTOR_CTLD_FUTURE_START_H
#define WEFT_SELECTOR_CTLD_FUTURE_START_H

#include "selector/ctld/offer.h"

/* Whether cons_tres finds a later start time on a lane, or jobs to preempt, whichever the test's
 * mode asks for. It leaves its choice in ctx->nodes. */
bool future_start_test(struct job_test_context *ctx);

#endif
