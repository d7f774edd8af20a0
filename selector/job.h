/* Slurm's record of a job, in the terms of model/. */
#ifndef WEFT_SELECTOR_JOB_H
#define WEFT_SELECTOR_JOB_H

#include "selector/compat.h"

#include "common/permit.h"
#include "model/floor.h"

/* `permit` is NULL for a job that has none. */
struct profile_key job_profile_key(const job_record_t *job, const struct permit *permit);

/* The job, as it would be on that many nodes. */
struct tenant job_tenant(const job_record_t *job, const struct permit *permit,
                         const struct profiles *profiles, int nodes);

/* Edits a comment that Slurm has allocated, as comment_replace() does. Returns whether that
 * changed it. */
bool comment_edit(char **comment, const char *prefix, const char *word);

/* These need the write lock on jobs. */
void job_put_permit(job_record_t *job, const struct permit *permit);
void job_drop_word(job_record_t *job, const char *prefix);

#endif
