/* weft_off: turns jobs that have not started into plain jobs. Everything here requires slurmctld's
 * job write lock. */
#ifndef WEFT_SELECTOR_CTLD_OFF_SWITCH_H
#define WEFT_SELECTOR_CTLD_OFF_SWITCH_H

#include "selector/compat/compat.h"

#include "common/comment/job_state.h"

/* Gives each pending job its written shape, if its state has one, and removes the state for good.
 */
void off_switch_apply_to_queue(void);

/* A job that ends may be requeued. Its shape is restored at once, because select_nodes() would undo
 * that within a job test. The rest, off_switch_make_plain(), waits for its next test. */
void off_switch_job_ended(job_record_t *job);
void off_switch_make_plain(job_record_t *job, const struct job_state *state);

/* Tells the job's nodes and steps to ignore Weft's options. */
void off_switch_mark(job_record_t *job);

#endif
