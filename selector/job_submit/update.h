/* What `scontrol update` may do to a job, and what it does to Weft's record of the job. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_UPDATE_H
#define WEFT_SELECTOR_JOB_SUBMIT_UPDATE_H

#include "selector/compat/compat.h"

#include "common/util/error.h"

/* Returns one of Slurm's error codes, with the cause, if a pending job would then be against the
 * policy, or could never start on lanes, or if a job may not hand its nodes to another. */
int update_check(const job_desc_msg_t *change, const job_record_t *job, struct errmsg *err);

/* Keeps Weft's words in a new AdminComment, and the shapes in them true. */
void update_keep_state(job_desc_msg_t *change, job_record_t *job);

#endif
