/* The agent's table of jobs, kept up to date with the step registry. */
#ifndef WEFT_AGENT_JOB_TABLE_H
#define WEFT_AGENT_JOB_TABLE_H

#include "agent/agent_job.h"

#define AGENT_MAX_JOBS 64

/* All zero is an empty table. */
struct job_table {
    /* Every job with a step record or a usage file, in no order. */
    struct agent_job *jobs[AGENT_MAX_JOBS];
    size_t count;
    /* Those with a running process, in lane order. Empty unless two or more jobs have a step. */
    struct agent_job *running[AGENT_MAX_JOBS];
    size_t running_count;
};

/* Adds new steps and drops ended ones. Returns how many jobs have a step on this node. */
size_t job_table_update(struct job_table *table, const struct agent *agent);

/* NULL if the job is not in the table. */
struct agent_job *job_table_find(const struct job_table *table, uint32_t job_id);

void job_table_clear(struct job_table *table);

#endif
