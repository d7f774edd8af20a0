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

/* Whether sbatch's cli_filter has sent the shape that the job had before it was doubled. */
bool job_desc_read_written_shape(const job_desc_msg_t *job, struct shape *shape);

/* Whether a cli_filter that knows of weft_off has marked this batch job. */
bool job_desc_is_off(const job_desc_msg_t *job);

/* Whether anything but its size keeps a job from having its layout chosen when it starts. It must
 * not be given more nodes if it asks for something on each, or for particular ones. */
bool job_desc_fixes_layout(const job_desc_msg_t *job);

/* Whether an update changes any of the numbers from which a shape is made. */
bool job_desc_resizes(const job_desc_msg_t *change);

/* Writes what differs from `before`, and updates the batch script's SLURM_* variables. */
void job_desc_write_shape(job_desc_msg_t *job, const struct shape *before,
                          const struct shape *shape);

/* Sets a variable, or unsets it if `value` is NULL. Only a batch job has an environment here, so
 * for other jobs it does nothing. */
void job_desc_setenv(job_desc_msg_t *job, const char *name, const char *value);

#endif
