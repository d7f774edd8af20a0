/* Conversions from Slurm's job record to the types of model/, and edits of its AdminComment. */
#ifndef WEFT_SELECTOR_SHARED_JOB_H
#define WEFT_SELECTOR_SHARED_JOB_H

#include "selector/compat/compat.h"

#include "common/comment/job_state.h"
#include "model/sched/lane_map.h"

/* `state` is NULL for a plain job. */
struct profile_key job_profile_key(const job_record_t *job, const struct job_state *state);

/* Describes the job as it would run on `nodes` nodes. */
struct sched_job job_to_sched_job(const job_record_t *job, const struct job_state *state,
                                  const struct profiles *profiles, int nodes);

/* The nodes that a pending job with this state needs if it runs on lanes. */
int job_lane_nodes(const job_record_t *job, const struct job_state *state);

/* How many jobs of this record wait only for nodes: 0, 1, or more for an array. */
int job_waiting_count(const job_record_t *job);

/* Whether `a` is ahead of `b` in the queue. */
bool job_goes_before(const job_record_t *a, const job_record_t *b);

/* Applies comment_replace() to a string from Slurm's allocator. Returns whether it changed. */
bool comment_edit(char **comment, const char *prefix, const char *word);

/* These require slurmctld's job write lock. */
void job_write_state(job_record_t *job, const struct job_state *state);
void job_remove_word(job_record_t *job, const char *prefix);

#endif
