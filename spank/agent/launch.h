/* Starts and stops the agent, for slurmd. */
#ifndef WEFT_SPANK_AGENT_LAUNCH_H
#define WEFT_SPANK_AGENT_LAUNCH_H

#include "common/error.h"

/* `words` are the settings as KEY=VALUE, and end with NULL. Returns a descriptor: the agent ends
 * when that is closed, and so with slurmd, however slurmd ends. */
int agent_launch(const char *library_dir, const char *state_dir, char *const words[],
                 struct error *err);

#endif
