/* Jobs whose layout is chosen when they start: those with --stripe=auto, or under weft_default.
 *
 * Such a job waits exactly as written, so that Slurm's limits, priorities and plans are those of a
 * plain job, and so that it stays one if Weft is removed. It has its shape on lanes only during a
 * job test, and while it runs on a lane.
 *
 * select_nodes() rejects an answer with more nodes than the job asked for, but builds the
 * allocation from job->job_resrcs. So a test that starts the job on lanes returns half of the
 * nodes, and automatic_begin() adds the rest before Slurm allocates any. The limits that Slurm
 * would have applied to the whole are checked here.
 */
#ifndef WEFT_SELECTOR_CTLD_AUTOMATIC_H
#define WEFT_SELECTOR_CTLD_AUTOMATIC_H

#include "selector/ctld/allocate.h"

/* Implements select_p_job_test(), and sets *status, unless the job is to be tested as a plain one.
 * Returns false in that case. */
bool automatic_test(struct allocator *allocator, const struct profiles *profiles,
                    const struct job_test *test, struct job_state *state,
                    struct partition_load load, int *status);

/* For any job, from select_p_job_begin() and select_p_job_fini(). If it is an automatic job on a
 * lane, they give it the shape and variables of a striped job, and restore the written ones. */
void automatic_begin(job_record_t *job);
void automatic_end(job_record_t *job);

/* Adds the job's run to the yield, and logs if that enables or disables automatic striping. */
void automatic_account(struct yield *yield, struct lane_run run, const job_record_t *job);

#endif
