/* A node's hardware threads, or some of them, as plain data. node/ reads it from the machine, and
 * model/ decides with it. */
#ifndef WEFT_COMMON_LAYOUT_H
#define WEFT_COMMON_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

#define LAYOUT_MAX_CPUS 65536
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

struct layout {
    int count;
    struct cpu cpus[]; /* in topological order */
};

/* An empty layout with room for `capacity` CPUs, or NULL. */
struct layout *layout_create(int capacity, struct error *err);
void layout_destroy(struct layout *layout);

/* A new layout of the CPUs for which `keep` is true, or NULL. */
typedef bool cpu_test(const struct cpu *cpu, const void *context);
struct layout *layout_filter(const struct layout *layout, cpu_test *keep, const void *context,
                             struct error *err);

/* A new layout of the CPUs that are in both, or NULL. */
struct layout *layout_intersect(const struct layout *a, const struct layout *b, struct error *err);

/* Whether the CPU at `index` is the layout's first in its domain at `level`. */
bool layout_starts_domain(const struct layout *layout, int index, enum level level);

/* How many packages, NUMA nodes, caches or cores the layout reaches into. */
int layout_count_domains(const struct layout *layout, enum level level);

#endif
