/* weft_off: turns jobs that have not started into plain jobs. Everything here requires slurmctld's
 * job write lock. */
#ifndef WEFT_SELECTOR_CTLD_OFF_SWITCH_H
#define WEFT_SELECTOR_CTLD_OFF_SWITCH_H

#include "selector/compat/compat.h"

#include "common/comment/job_state.h"

/* Gives each pending job its written shape, if its state has one, and removes the state for good.
 */
void off_switch_apply_to_queue(void);

/* The same for a job that has been requeued since, and is now being tested. Returns the test with
 * the node counts of the written shape. */
struct job_test off_switch_apply_in_test(const struct job_test *test,
                                         const struct job_state *state);

/* Tells the job's nodes and steps to ignore Weft's options. */
void off_switch_mark(job_record_t *job);

#endif
