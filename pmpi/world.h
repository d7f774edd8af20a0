/* This rank's place in its MPI world, and the ways to reach the other ranks. */
#ifndef WEFT_PMPI_WORLD_H
#define WEFT_PMPI_WORLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mpi_abi {
    ABI_UNKNOWN,
    ABI_OPEN_MPI,
    ABI_MPICH,
    ABI_STANDARD /* MPI 5 */
};

struct world {
    enum mpi_abi abi;
    int rank;
    int size;
    int local_rank; /* among the world's ranks on this node; -1 if unknown */
    int local_size; /* 0 if unknown; both are known whenever `agreed` is set */
    /* Every rank is known to run Weft with the same modes. All ranks hold the same value. */
    bool agreed;
    bool thread_multiple; /* several threads may be inside MPI at once */
    bool spawned;
    bool in_session; /* the program began with MPI_Session_init */
    bool speaker;    /* the one rank that prints the job's warnings */
    unsigned modes;  /* enum slack_mode bits */
    /* The same on every rank. If `agreed`, it is random, so no other world has it. */
    uint64_t id;
    uint64_t start_ticks; /* the end of MPI_Init */
    const char *host;
    const char *report_path; /* absolute; NULL if no report is written */
};

/* Filled in before any action starts. Only the core writes to it. */
extern struct world world __attribute__((visibility("hidden")));

enum world_op {
    WORLD_SUM,
    WORLD_MIN,
    WORLD_MAX
};

/* Blocking collectives over all ranks, on a communicator of Weft's own, whatever the MPI's ABI.
 * Every rank must make the same calls in the same order, from one thread at a time. They are not
 * timed and reach no hook. Each returns 0, or -1 with the data untouched unless `world.agreed`. */
int world_allreduce(double *values, int count, enum world_op op);
int world_broadcast(void *data, size_t bytes, int root);

/* For functions that the application itself calls on one of its communicators, which is passed as
 * its C handle. These need no agreement, and work in mode "off" too. The first is not timed, and
 * returns 0, or -1 if MPI is not running or its ABI is unknown. */
int communicator_allreduce(uintptr_t comm, double *values, int count, enum world_op op);
uintptr_t communicator_from_fortran(int comm);

/* Prints "weft: ..." on standard error once for the whole job, and keeps it in the report's
 * `notes`. Call it on every rank that has the trouble. Each `format` counts once. The speaker
 * prints at once; if it had nothing to say, the lowest rank that had prints at the end. */
void world_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for the report only: nothing is printed. */
void world_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
