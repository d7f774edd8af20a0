/* Changes the shape and the environment of a job that Slurm has already accepted. Everything here
 * requires slurmctld's job write lock. */
#ifndef WEFT_SELECTOR_CTLD_JOB_SHAPE_H
#define WEFT_SELECTOR_CTLD_JOB_SHAPE_H

#include "selector/compat/compat.h"

#include "model/sched/shape.h"

/* Only the members that shape_format() keeps. */
struct shape job_shape_read(const job_record_t *job);

/* Sets the job's details as Slurm would have, had the job been submitted in this shape. It changes
 * only numbers in *job->details and its mc_ptr, and job->bit_flags. */
void job_shape_write(job_record_t *job, const struct shape *shape);

/* Overrides the variables that sbatch set for the shape `before`, or removes those overrides. */
void job_shape_export(job_record_t *job, const struct shape *before, const struct shape *shape);
void job_shape_withdraw(job_record_t *job);

/* Overrides a variable of the job when it is launched. A NULL `value` removes the override. */
void job_setenv(job_record_t *job, const char *name, const char *value);

/* Tells the steps of a job that starts on lanes what it was written for. */
void job_shape_export_written(job_record_t *job);
void job_shape_withdraw_written(job_record_t *job);

#endif
