/* Where a process's memory is, from /proc/PID/numa_maps. Needs only libc. */
#ifndef WEFT_NODE_SYSFS_NUMA_MAPS_H
#define WEFT_NODE_SYSFS_NUMA_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define NUMA_MAPS_MAX_NODES 1024

struct numa_mapping {
    uintptr_t start;
    bool is_anonymous;     /* it has private pages */
    bool is_bound;         /* its policy allows no other nodes */
    uint64_t bytes_in_set; /* resident on the chosen nodes */
    uint64_t other_bytes;
};

/* Reads the next mapping, or returns false. `set` has NUMA_MAPS_MAX_NODES entries. */
bool numa_maps_next(FILE *maps, const bool *set, struct numa_mapping *mapping);

#endif
