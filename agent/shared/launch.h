/* Starts the agent, for slurmd. */
#ifndef WEFT_AGENT_SHARED_LAUNCH_H
#define WEFT_AGENT_SHARED_LAUNCH_H

#include "common/util/error.h"

/* `words` are the settings as KEY=VALUE, and end with NULL. Returns a descriptor, or -1. The agent
 * exits when the descriptor is closed, so it never outlives slurmd. */
int agent_launch(const char *library_dir, const char *state_dir, char *const words[],
                 struct errmsg *err);

#endif
