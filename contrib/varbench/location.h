/* Where a rank runs. */
#ifndef WEFT_VARBENCH_LOCATION_H
#define WEFT_VARBENCH_LOCATION_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include <mpi.h>

#include "common/util/error.h"

struct location {
    char host[HOST_NAME_MAX + 1];
    int cpu;
    bool shares_cpu;    /* another rank has the same CPU */
    size_t cache_bytes; /* of the last level; 0 if the machine does not say */
    size_t line_bytes;
    int cache_ranks; /* how many ranks are under that cache */
};

/* Pins the rank to one of the CPUs that its launcher gave it, so that its timings belong to one
 * core. Ranks that were given the same CPUs take a core each. Collective over the ranks of a
 * node, even on failure. */
int location_pin(struct location *location, MPI_Comm node, struct errmsg *err);

#endif
