/* Slurm's record of a job, in the terms of model/. */
#ifndef WEFT_SELECTOR_SHARED_JOB_H
#define WEFT_SELECTOR_SHARED_JOB_H

#include "selector/compat/compat.h"

#include "common/comment/job_state.h"
#include "model/sched/lane_map.h"

/* `permit` is NULL for a job that has none. */
struct profile_key job_profile_key(const job_record_t *job, const struct job_state *state);

/* The job, as it would be on that many nodes. */
struct sched_job job_to_sched_job(const job_record_t *job, const struct job_state *state,
                                  const struct profiles *profiles, int nodes);

/* Edits a comment that Slurm has allocated, as comment_replace() does. Returns whether that
 * changed it. */
bool comment_edit(char **comment, const char *prefix, const char *word);

/* These need the write lock on jobs. */
void job_write_state(job_record_t *job, const struct job_state *state);
void job_remove_word(job_record_t *job, const char *prefix);

#endif
