/* A job's description, as job_submit gets it, in Weft's terms. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_JOB_DESC_H
#define WEFT_SELECTOR_JOB_SUBMIT_JOB_DESC_H

#include "selector/compat/compat.h"

#include "common/job/request.h"
#include "model/sched/shape.h"

/* Finds what the user asked for, whichever way it came. Returns 1 if it came through the
 * cli_filter plugin, 0 if not, and -1 if it is wrong. */
int job_desc_read_request(const job_desc_msg_t *job, struct request *request, struct errmsg *err);

struct shape job_desc_read_shape(const job_desc_msg_t *job);

/* Writes what differs from `before`, to the batch script's environment too. */
void job_desc_write_shape(job_desc_msg_t *job, const struct shape *before,
                          const struct shape *shape);

/* Only a batch job has an environment here. */
void job_desc_setenv(job_desc_msg_t *job, const char *name, const char *value);

#endif
