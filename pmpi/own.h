/* Weft's own communicator, for the interposer's core. Actions use world.h. */
#ifndef WEFT_PMPI_OWN_H
#define WEFT_PMPI_OWN_H

#include "pmpi/abi.h"

enum {
    TAG_REPORT,
    TAG_EXCHANGE,     /* and all above it */
    TAG_LIMIT = 32767 /* what every MPI allows */
};

/* A duplicate of MPI_COMM_WORLD, while `world.agreed`. */
extern handle own_comm;

/* Collective, and only for when every rank is known to call it. Sets `world.agreed`, and gives all
 * ranks a random `world.id`. */
void own_open(void);
void own_close(void);

#endif
