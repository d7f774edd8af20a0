/* Runs shutters, which measure how much the running jobs slow each other down. */
#ifndef WEFT_AGENT_SHUTTERING_H
#define WEFT_AGENT_SHUTTERING_H

#include "agent/job_table.h"

/* Runs the next shutter if it starts within `horizon_ns`, and returns whether it did. No job is
 * paused on return. Requires at least two running jobs. */
bool shuttering_step(const struct agent *agent, const struct job_table *table, int64_t horizon_ns);

#endif
