/* Measures what the running jobs cost each other. */
#ifndef WEFT_AGENT_SHUTTERING_H
#define WEFT_AGENT_SHUTTERING_H

#include "agent/agent.h"

/* Takes the next shutter if it starts within `horizon_ns`, and returns true once it is over and
 * no job is paused. At least two jobs are running. */
bool shuttering_step(struct agent *agent, int64_t horizon_ns);

#endif
