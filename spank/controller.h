/* What slurmstepd and the controller tell each other about a job, through its AdminComment. Any
 * thread may call these. Each is a remote call. */
#ifndef WEFT_SPANK_CONTROLLER_H
#define WEFT_SPANK_CONTROLLER_H

#include <stdint.h>

#include "common/error.h"
#include "common/permit.h"

/* Puts the word there, in place of any with the same prefix. */
int controller_post(uint32_t job_id, const char *word, struct error *err);

/* Returns 1, 0 if the job has no permit, or -1. */
int controller_permit(uint32_t job_id, struct permit *permit, struct error *err);

#endif
