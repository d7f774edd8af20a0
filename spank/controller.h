/* What slurmstepd and the controller tell each other about a job, through its AdminComment. Any
 * thread may call these. Each is a remote call. */
#ifndef WEFT_SPANK_CONTROLLER_H
#define WEFT_SPANK_CONTROLLER_H

#include <stdint.h>

#include "common/comment/job_state.h"
#include "common/util/error.h"

/* Puts the word there, in place of any with the same prefix. */
int controller_post(uint32_t job_id, const char *word, struct errmsg *err);

/* Returns 1, 0 if the job has no permit, or -1. */
int controller_job_state(uint32_t job_id, struct job_state *job_state, struct errmsg *err);

#endif
