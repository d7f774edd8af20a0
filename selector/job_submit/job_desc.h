/* Reads and changes the job_desc_msg_t that job_submit receives. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_JOB_DESC_H
#define WEFT_SELECTOR_JOB_SUBMIT_JOB_DESC_H

#include "selector/compat/compat.h"

#include "common/job/request.h"
#include "model/sched/shape.h"

/* Reads Weft's options from cli_filter's variable or else from the job's environment. Returns 1 if
 * they came through cli_filter, 0 if not, and -1 if they are invalid. */
int job_desc_read_request(const job_desc_msg_t *job, struct request *request, struct errmsg *err);

struct shape job_desc_read_shape(const job_desc_msg_t *job);

/* Writes what differs from `before`, and updates the batch script's SLURM_* variables. */
void job_desc_write_shape(job_desc_msg_t *job, const struct shape *before,
                          const struct shape *shape);

/* Sets a variable, or unsets it if `value` is NULL. Only a batch job has an environment here, so
 * for other jobs it does nothing. */
void job_desc_setenv(job_desc_msg_t *job, const char *name, const char *value);

#endif
