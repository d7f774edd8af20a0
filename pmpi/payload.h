/* How many bytes a call moves, read from its arguments. Only for a call that has succeeded: the
 * arguments of any other may be wrong. */
#ifndef WEFT_PMPI_PAYLOAD_H
#define WEFT_PMPI_PAYLOAD_H

#include <stdint.h>

#include "pmpi/calls.h"

/* What this rank sends or receives. For a non-blocking receive that is the size of the buffer, and
 * for a collective on an intercommunicator 0. */
uint64_t payload_bytes(const struct call *call, const word *args);

/* Notes the payload of a new persistent request, for when it is started. */
void payload_persist(const struct call *call, const word *args);

#endif
