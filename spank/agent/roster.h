/* Keeps the agent's list of jobs in step with the desk. */
#ifndef WEFT_SPANK_AGENT_ROSTER_H
#define WEFT_SPANK_AGENT_ROSTER_H

#include "spank/agent/agent.h"

/* Admits new steps and drops ended ones. Returns how many jobs have a step here. If that is two
 * or more, also finds which are running; else none counts as running. */
size_t roster_update(struct agent *agent);

void roster_clear(struct agent *agent);

#endif
