/* The last step of every job test that succeeds, whether the job starts, preempts or gets an
 * estimate. No job gets a lane in any other way. */
#ifndef WEFT_SELECTOR_CTLD_GRANT_H
#define WEFT_SELECTOR_CTLD_GRANT_H

#include "selector/ctld/offer.h"

/* Tests the job on the offer, and completes what cons_tres answers. The job starts only on whole
 * lanes that nothing blocks. If blockers must be preempted first, they are added to the test's
 * list. An estimated start is put after the blockers' end. `lane` is JOB_STATE_NO_LANE for a plain
 * job. Returns false, with nothing allocated or listed, if the job cannot have the offer. */
bool grant_offer(struct job_test_context *ctx, int lane);

/* The same, for a start now and without preemption. `flags` are set on the job for this test. */
bool grant_offer_now(struct job_test_context *ctx, int lane, uint64_t flags);

#endif
