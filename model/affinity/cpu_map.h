/* A node's hardware threads, or a subset of them, as plain data. node/topo reads it from the
 * machine. */
#ifndef WEFT_MODEL_AFFINITY_CPU_MAP_H
#define WEFT_MODEL_AFFINITY_CPU_MAP_H

#include <stdbool.h>
#include <stddef.h>

#include "common/util/cpu_limit.h"
#include "common/util/error.h"

#define NO_MEMORY_NODE (-1)

enum level {
    LEVEL_PACKAGE,
    LEVEL_NUMA,
    LEVEL_CACHE, /* the last-level cache */
    LEVEL_CORE,
    LEVEL_COUNT
};

struct cpu {
    int os_index;
    /* Which package, NUMA node, cache and core it is in, each counted over the whole node from 0
     * in topological order. The core's number is also Slurm's. */
    int domain[LEVEL_COUNT];
    /* OS numbers of its ordinary memory, and of nearby memory without CPUs that is faster (HBM) or
     * slower (CXL) than that. */
    int memory_node;
    int fast_memory_node;
    int slow_memory_node;
};

struct cpu_map {
    int count;
    struct cpu cpus[]; /* in topological order */
};

/* An empty map with space for `capacity` CPUs, or NULL. */
struct cpu_map *cpu_map_create(int capacity, struct errmsg *err);
void cpu_map_destroy(struct cpu_map *map);

/* A new map of the CPUs for which `keep` is true, or NULL. */
typedef bool cpu_test(const struct cpu *cpu, const void *context);
struct cpu_map *cpu_map_filter(const struct cpu_map *map, cpu_test *keep, const void *context,
                               struct errmsg *err);

/* A new map of the CPUs that are in both, or NULL. */
struct cpu_map *cpu_map_intersect(const struct cpu_map *a, const struct cpu_map *b,
                                  struct errmsg *err);

/* Whether the CPU at `index` is the map's first in its domain at `level`. */
bool cpu_map_starts_domain(const struct cpu_map *map, int index, enum level level);

/* How many packages, NUMA nodes, caches or cores have a CPU in the map. */
int cpu_map_count_domains(const struct cpu_map *map, enum level level);

#endif
