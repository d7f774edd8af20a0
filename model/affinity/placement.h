/* Placement: which CPUs of a lane each task gets.
 *
 * Tasks get whole cores while there are enough, and share cores thread by thread after that. Each
 * stays inside the smallest domain that has room for it, and goes where the fewest tasks are, so
 * a few tasks spread evenly over packages, NUMA nodes and caches. Tasks are numbered in
 * topological order, which keeps neighbouring ranks near each other.
 */
#ifndef WEFT_MODEL_AFFINITY_PLACEMENT_H
#define WEFT_MODEL_AFFINITY_PLACEMENT_H

#include "model/affinity/cpu_map.h"

/* What "a CPU" is, on cores with several hardware threads. */
enum cpu_meaning {
    CPU_IS_THREAD,      /* Slurm's default */
    CPU_IS_CORE,        /* the node's CPUs are configured as its cores */
    CPU_IS_FIRST_THREAD /* --hint=nomultithread: a core, whose other threads stay idle */
};

struct task_shape {
    int tasks; /* 0 for as many as can have cores of their own */
    int cpus_per_task;
    enum cpu_meaning meaning;
    int most_cpus_per_task; /* if more, binding_plan() widens the tasks as far as there is room */
};

struct placement;

/* How many CPUs `cpus` has in that meaning. */
int placement_capacity(const struct cpu_map *cpus, enum cpu_meaning meaning);

bool placement_fits(const struct cpu_map *cpus, const struct task_shape *shape);

/* Gives every task a share of `cpus` that is disjoint from the others. NULL if they do not fit.
 * `cpus` must outlive the placement. */
struct placement *placement_create(const struct cpu_map *cpus, const struct task_shape *shape,
                                   struct errmsg *err);
void placement_destroy(struct placement *placement);

int placement_task_count(const struct placement *placement);

/* A new map of one task's CPUs, or NULL. */
struct cpu_map *placement_task_cpus(const struct placement *placement, int task,
                                    struct errmsg *err);

#endif
