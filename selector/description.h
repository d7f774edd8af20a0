/* A job's description, as job_submit gets it, in Weft's terms. */
#ifndef WEFT_SELECTOR_DESCRIPTION_H
#define WEFT_SELECTOR_DESCRIPTION_H

#include "selector/compat.h"

#include <stdio.h>
#include <string.h>

#include "common/job/request.h"
#include "model/sched/shape.h"

/* The cli_filter plugin leaves the job's request in this variable of the SPANK environment, which
 * unlike the job's own reaches the controller from srun and salloc too. It also means that
 * shape_double() has been applied. */
#define FILTERED_VARIABLE "SPANK_WEFT_FILTERED"

/* Finds what the user asked for, whichever way it came. Returns 1 if it came through the
 * cli_filter plugin, 0 if not, and -1 if it is wrong. */
int description_read_request(const job_desc_msg_t *job, struct request *request,
                             struct errmsg *err);

struct shape description_read_shape(const job_desc_msg_t *job);

/* Writes what differs from `before`, to the batch script's environment too. */
void description_write_shape(job_desc_msg_t *job, const struct shape *before,
                             const struct shape *shape);

/* Only a batch job has an environment here. */
void description_setenv(job_desc_msg_t *job, const char *name, const char *value);

#endif
