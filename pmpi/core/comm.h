/* Communication between ranks for Weft's own purposes, on any MPI ABI. */
#ifndef WEFT_PMPI_CORE_COMM_H
#define WEFT_PMPI_CORE_COMM_H

#include "pmpi/core/abi.h"

enum {
    TAG_REPORT,
    TAG_EXCHANGE,     /* and all above it */
    TAG_LIMIT = 32767 /* what every MPI allows */
};

/* A duplicate of MPI_COMM_WORLD, while `world.agreed`. */
extern handle private_comm;

/* Collective; every rank must be known to call it. Sets `world.agreed`, and gives all ranks the
 * same random `world.id`. */
void private_comm_open(void);
void private_comm_close(void);

/* Blocking collectives over all ranks, on private_comm. Every rank must make the same calls in the
 * same order, from one thread at a time. They are not timed, call no hook, and sleep while they
 * wait. Each returns 0, or -1 with the data untouched unless `world.agreed`. */
int world_allreduce(double *values, int count, enum world_op op);
int world_broadcast(void *data, int bytes); /* from rank 0 */

/* False too if its ABI is unknown. */
bool mpi_is_running(void);

/* For weft.h's functions, which the application calls with the C handle of its own communicator.
 * These work without `world.agreed`, and in mode "off". The first is not timed, and returns 0, or
 * -1 if MPI is not running or its ABI is unknown. */
int communicator_allreduce(uintptr_t comm, double *values, int count, enum world_op op);
uintptr_t communicator_from_fortran(int comm);

#endif
