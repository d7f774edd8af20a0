/* --protect=deadline. The first rank of each node turns its progress marks into the loss that the
 * job can afford, and gives that to the node agent. It can only loosen the target that the
 * controller has granted, so the agent need not trust it. */
#ifndef WEFT_PMPI_API_DEADLINE_H
#define WEFT_PMPI_API_DEADLINE_H

#include <stdint.h>

void deadline_note_progress(int64_t done, int64_t total);

#endif
