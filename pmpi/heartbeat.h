/* The rank's heartbeat, from which the node agent reads progress where it has no counters. */
#ifndef WEFT_PMPI_HEARTBEAT_H
#define WEFT_PMPI_HEARTBEAT_H

#include <stdint.h>

/* One more beat, with the units of work that this rank has done so far and has to do in all
 * (0 if unknown). Does nothing where there is no agent. */
void heartbeat_mark(uint64_t done, uint64_t total);

#endif
