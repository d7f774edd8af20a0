/* Fits the shape of a job to the lanes of a cluster's nodes. */
#ifndef WEFT_MODEL_SCHED_SHAPE_FIT_H
#define WEFT_MODEL_SCHED_SHAPE_FIT_H

#include "model/sched/shape.h"

/* How many of a core's `threads` the job's tasks use. */
long shape_cpus_per_core(const struct shape *shape, long threads);

/* A group of identical nodes. */
struct node_kind {
    long count;
    long cores;      /* usable ones */
    long lane_cores; /* in the wider lane; 0 if there are no two lanes */
    long threads;
    long memory_mb; /* 0 if Slurm does not allocate memory */
    long gpus;      /* 0 if the job requests none */
};

/* The nodes that the job needs for its GPUs or memory, if its CPUs need fewer; otherwise 0. */
long shape_nodes_beyond_cpus(const struct shape *shape, const struct node_kind *kinds,
                             int kind_count);

/* The same as shape_double(), but it triples the nodes if a node's tasks fit that node and not its
 * two lanes, as three tasks that each take a third of it do. */
void shape_widen(struct shape *shape, const struct node_kind *kinds, int kind_count);

/* The CPUs for tasks on the narrowest and the widest lane that the job can get. */
struct lane_range {
    long fewest_cpus, most_cpus;
    long most_allocated_cpus; /* with the threads that the job leaves idle */
    long threads;             /* in use on a core of the narrowest */
};

struct lane_range shape_lane_range(const struct shape *shape, const struct node_kind *kinds,
                                   int kind_count);

/* Raises min_nodes to what the tasks need on lanes of such nodes. If the request gave no node
 * count, also scales the memory per node. Returns -1, with the cause and the fix, if the tasks can
 * never fit. */
int shape_fit(struct shape *shape, enum job_layout layout, const struct node_kind *kinds,
              int kind_count, struct errmsg *err);

/* Returns -1 if the tasks of the fitted job would have a smaller share of its `gpus`. */
int shape_check_gpus(const struct shape *written, const struct shape *shape, struct errmsg *err);

/* The CPUs that the fitted job uses: those of its tasks or, if it names none, of its lanes. */
long shape_size(const struct shape *shape, const struct node_kind *kinds, int kind_count);

/* A job counts as filling its nodes, or its lanes, if it uses this share of their CPUs. */
#define SHAPE_FULL_SHARE 0.875

/* Whether the fitted job takes as much of such nodes on lanes as it does as written: it has a fixed
 * size, and fills an even number of lanes. Only then can either layout stand in for the other. */
bool shape_suits_both_layouts(const struct shape *shape, const struct node_kind *kinds,
                              int kind_count);

#endif
