/* Keeps a running job's promise against the others, and the caches of isolated jobs apart. */
#ifndef WEFT_AGENT_PROTECTION_H
#define WEFT_AGENT_PROTECTION_H

#include "agent/agent.h"

/* Begins, renews or ends agent->protection to suit the running jobs; call it whenever they may have
 * changed. Ending puts everything back. Returns whether there is a promise to keep. */
bool protection_update(struct agent *agent);

/* Whether a running job has a promise, but has yet to show the progress that it would go by. */
bool protection_is_awaited(const struct agent *agent);

/* Works for the promise until the partner is next let run, which is within two frames. */
void protection_step(struct agent *agent);

#endif
