/* The shape of a job: how a request written for compact nodes becomes one for lanes.
 *
 * There are two steps. shape_double() needs nothing but the request, and runs in srun, sbatch and
 * salloc, which keep their own copy of it. shape_fit() needs the nodes' hardware, and runs in the
 * controller.
 */
#ifndef WEFT_MODEL_SCHED_SHAPE_H
#define WEFT_MODEL_SCHED_SHAPE_H

#include <stdbool.h>

#include "common/comment/job_state.h"
#include "common/job/options.h"
#include "common/util/error.h"

enum job_layout {
    LAYOUT_COMPACT,
    LAYOUT_STRIPE,
    LAYOUT_SPREAD
};

/* An exclusive job shares no node, so --stripe then means --spread. With a lane's number it
 * means that the job keeps its shape and stripes its own steps. */
enum job_layout layout_asked(const struct job_options *options, bool exclusive);

/* 0 means that the user gave no value. */
struct shape {
    long min_nodes;
    long max_nodes;
    long tasks;
    long tasks_per_node;
    long tasks_per_socket;
    long tasks_per_core;
    long threads_per_core;
    long cpus_per_task;
    long min_cpus_per_node;
    long memory_per_node_mb;
    bool overcommit;
    bool whole_sockets; /* its lane has half of the sockets, not half of each */
};

/* The members that reshaping may change, as numbers joined with '+'. shape_parse() zeroes the
 * others, ignores what follows the numbers, and returns whether they are valid. */
void shape_format(const struct shape *shape, char text[JOB_STATE_SHAPE_BYTES]);
bool shape_parse(const char *text, struct shape *shape);

/* Doubles the nodes, as far as there are tasks for them, and divides what is given per node. The
 * number of tasks stays. A request that says nothing about nodes is left to shape_fit(). */
void shape_double(struct shape *shape);

/* The same for a step, but only if it does not fit its job's lanes as written and does when
 * doubled. Returns whether it changed. */
bool shape_double_step(struct shape *shape, long job_nodes, long lane_cpus);

/* How many of a core's `threads` the job's tasks use. */
long shape_cpus_per_core(const struct shape *shape, long threads);

/* A group of identical nodes. */
struct node_kind {
    long count;
    long cores;      /* usable ones */
    long lane_cores; /* in the wider lane; 0 if there are no two lanes */
    long threads;
};

/* Raises min_nodes to what the tasks need on lanes of such nodes. If the request gave no node
 * count, also scales the memory per node. Returns -1, with the cause and the fix, if the tasks can
 * never fit. */
int shape_fit(struct shape *shape, enum job_layout layout, const struct node_kind *kinds,
              int kind_count, struct errmsg *err);

/* The CPUs that the fitted job uses: those of its tasks or, if it names none, of its lanes. */
long shape_size(const struct shape *shape, const struct node_kind *kinds, int kind_count);

/* A job counts as filling its nodes, or its lanes, if it uses this share of their CPUs. */
#define SHAPE_FULL_SHARE 0.875

/* Whether the fitted job takes as much of such nodes on lanes as it does as written: it has a fixed
 * size, and fills an even number of lanes. Only then can either layout stand in for the other. */
bool shape_suits_both_layouts(const struct shape *shape, const struct node_kind *kinds,
                              int kind_count);

#endif
