/* Keeps the agent's list of jobs in step with the desk. */
#ifndef WEFT_AGENT_JOB_TABLE_H
#define WEFT_AGENT_JOB_TABLE_H

#include "agent/agent.h"

/* Admits new steps and drops ended ones. Returns how many jobs have a step here. If that is two
 * or more, also finds which are running; else none counts as running. */
size_t job_table_update(struct agent *agent);

void job_table_clear(struct agent *agent);

#endif
