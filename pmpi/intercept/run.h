/* A measured run, from the start of MPI to its end. A process has at most one. */
#ifndef WEFT_PMPI_INTERCEPT_RUN_H
#define WEFT_PMPI_INTERCEPT_RUN_H

#include <stdbool.h>

#include "pmpi/core/abi.h"

/* Before MPI starts. Returns whether there is to be a run. */
bool run_prepare(void);

/* After MPI_Init, or after the MPI_Session_init that created `session`. The second returns false if
 * it cannot find the world's ranks. */
void run_start(void);
bool run_start_in_session(handle session);

/* While MPI still works. Collective if `world.agreed`. */
void run_finish(void);

#endif
