/* Waits for other ranks at the start and end of a run. These waits can be long, so unlike MPI's
 * blocking calls they leave the core idle. */
#ifndef WEFT_PMPI_CORE_AWAIT_H
#define WEFT_PMPI_CORE_AWAIT_H

#include "pmpi/core/abi.h"

/* Sleeps for as long as a waiting rank should between two calls that drive MPI's progress. */
void await_pause(void);

/* As MPI_Wait. Returns 0, or -1 if MPI gives an error. */
int await_request(handle *request);

#endif
