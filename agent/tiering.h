/* On a node with memory tiers, moves a partner's pages out of the fast tier to make room for the
 * protected job's. That blocks for long, so it has a thread of its own at ordinary priority. */
#ifndef WEFT_AGENT_TIERING_H
#define WEFT_AGENT_TIERING_H

#include "agent/job_table.h"

/* Tells the thread which steps there are, and starts it when it is first needed. */
void tiering_update(const struct agent *agent, const struct job_table *table);

#endif
