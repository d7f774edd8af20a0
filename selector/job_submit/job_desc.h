/* Reads and changes the job_desc_msg_t that job_submit receives. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_JOB_DESC_H
#define WEFT_SELECTOR_JOB_SUBMIT_JOB_DESC_H

#include "selector/compat/compat.h"

#include "model/submit/feasibility.h"
#include "model/submit/filtered.h"

/* Reads Weft's options from cli_filter's variable or else from the job's environment. Returns -1 if
 * they are invalid. */
int job_desc_read_options(const job_desc_msg_t *job, struct filtered *filtered, struct errmsg *err);

/* It points into the job. */
struct job_request job_desc_read(const job_desc_msg_t *job);

/* Requests an even share of the job's GPUs on each of exactly `nodes` nodes, if they are of one
 * type. */
void job_desc_divide_gpus(job_desc_msg_t *job, long nodes);

/* Whether a cli_filter that knows of weft_off has marked this batch job. */
bool job_desc_is_off(const job_desc_msg_t *job);

/* Whether anything but its size keeps a job from having its layout chosen when it starts. It must
 * not be given more nodes if it asks for something on each, or for particular ones. */
bool job_desc_fixes_layout(const job_desc_msg_t *job);

/* Whether it has an option whose meaning changes with the number of nodes, though it allows lanes.
 */
bool job_desc_places_tasks(const job_desc_msg_t *job);

/* Whether an update changes any of the numbers from which a shape is made. */
bool job_desc_resizes(const job_desc_msg_t *change);

/* Writes what differs from `before`, and updates the batch script's SLURM_* variables. */
void job_desc_write_shape(job_desc_msg_t *job, const struct shape *before,
                          const struct shape *shape);

/* Sets a variable, or unsets it if `value` is NULL. Only a batch job has an environment here, so
 * for other jobs it does nothing. */
void job_desc_setenv(job_desc_msg_t *job, const char *name, const char *value);

#endif
