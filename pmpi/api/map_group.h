/* What weft_map() keeps with each communicator, until that is freed. */
#ifndef WEFT_PMPI_API_MAP_GROUP_H
#define WEFT_PMPI_API_MAP_GROUP_H

#include "model/balance/offload.h"
#include "pmpi/core/abi.h"

struct map_group {
    handle comm; /* a duplicate, so that no message meets the program's */
    int rank, ranks;
    int *near; /* the other ranks of this node, in order */
    int near_count;
    uint64_t calls;
    int last_giver;   /* to this rank, or -1 */
    int last_helpers; /* of this rank, in the last call that had any */
    struct offload_cost near_cost, far_cost;
    char *buffer;
    size_t buffer_bytes;
};

/* Collective on the first call. Returns NULL on every rank if any runs out of memory. */
struct map_group *map_group_of(handle comm);

bool map_group_is_near(const struct map_group *group, int rank);

/* Returns whether the buffer has that many bytes. */
bool map_group_reserve(struct map_group *group, size_t bytes);

#endif
