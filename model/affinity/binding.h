/* Computes one task's CPU and memory binding from the job's allocation on a node. */
#ifndef WEFT_MODEL_AFFINITY_BINDING_H
#define WEFT_MODEL_AFFINITY_BINDING_H

#include "common/job/options.h"
#include "model/affinity/cpu_map.h"
#include "model/affinity/memory_policy.h"
#include "model/affinity/placement.h"

/* Instead of a task's number: the whole lane, for a script or a launcher. */
#define WHOLE_LANE (-1)

/* Three nested sets of a node's CPUs. */
struct node_allocation {
    const struct cpu_map *node;
    const struct cpu_map *job;    /* allocated to the job */
    const struct cpu_map *usable; /* allocated to the step, and inside its cpuset */
    /* If the tasks are bound to devices: for each, the package that it must stay on. Else NULL. */
    const int *packages;
};

struct binding {
    struct cpu_map *cpus;
    int cpus_per_task;
    int lane;
    /* Slurm left the step too little of the lane, so the tasks share all that the step has. */
    bool off_lane;
    struct memory_policy memory;
};

/* Plans for local task number `task`, or for WHOLE_LANE. Every task of a step can call this by
 * itself, and they get disjoint CPUs. On success the caller destroys binding->cpus. */
int binding_plan(const struct node_allocation *allocation, const struct job_options *options,
                 const struct task_shape *shape, int task, struct binding *binding,
                 struct errmsg *err);

/* Where a task that runs on `cpus` of `node` takes its memory from. */
void binding_plan_memory(const struct cpu_map *node, const struct cpu_map *cpus,
                         const struct job_options *options, struct memory_policy *memory);

#endif
