/* The job's AdminComment, through which slurmstepd and slurmctld exchange data about a job. Each
 * function makes RPCs to slurmctld, which can take minutes, so only a thread of its own may call
 * it. */
#ifndef WEFT_SPANK_CORE_ADMIN_COMMENT_H
#define WEFT_SPANK_CORE_ADMIN_COMMENT_H

#include <stdint.h>

#include "common/comment/job_state.h"
#include "common/util/error.h"

/* Adds the blank-separated words, each replacing any word with the same prefix. */
int admin_comment_post(uint32_t job_id, const char *words, struct errmsg *err);

/* Returns 1, 0 if the comment has no job state, or -1. */
int admin_comment_read_state(uint32_t job_id, struct job_state *state, struct errmsg *err);

#endif
