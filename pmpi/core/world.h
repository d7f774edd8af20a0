/* This rank's place in its MPI world. */
#ifndef WEFT_PMPI_CORE_WORLD_H
#define WEFT_PMPI_CORE_WORLD_H

#include <stdbool.h>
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
    int local_rank;    /* among the world's ranks on this node; -1 if unknown */
    int local_size;    /* 0 if unknown; both are known whenever `agreed` is set */
    int first_on_node; /* the lowest rank on this node, if `agreed` */
    /* Every rank is known to run Weft with the same modes. All ranks hold the same value. */
    bool agreed;
    const char *agreement; /* how the ranks found out; see doc/interposer.md */
    bool thread_multiple;  /* several threads may be inside MPI at once */
    bool spawned;
    bool in_session; /* the program began with MPI_Session_init */
    bool is_leader;  /* the one rank that prints the job's warnings */
    unsigned modes;  /* enum slack_mode bits */
    /* The same on every rank. If `agreed`, it is random, so no other world has it. */
    uint64_t id;
    uint64_t start_ticks; /* the end of MPI_Init */
    const char *host;
    const char *report_path; /* absolute; NULL if no report is written */
};

/* Filled in before any action starts. Actions only read it. */
extern struct world world __attribute__((visibility("hidden")));

#endif
