/* The shape of a job: how a request written for compact nodes becomes one for lanes.
 *
 * There are two parts. shape_double() needs nothing but the request, so that it can also run in
 * srun and salloc, which keep their own copy of it. shape_fit() needs the nodes' hardware, and runs
 * in the controller. step_shape.h does the same for the job's steps.
 */
#ifndef WEFT_MODEL_SCHED_SHAPE_H
#define WEFT_MODEL_SCHED_SHAPE_H

#include <stdbool.h>
#include <stddef.h>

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
    long memory_per_cpu_mb;
    long gpus; /* in total, if it gives that */
    long gpus_per_task;
    bool overcommit;
    bool whole_nodes;   /* without Weft it would have all the CPUs of its nodes */
    bool whole_sockets; /* its lane has half of the sockets, not half of each */
    bool on_any_lane;   /* nothing will add nodes if Slurm picks narrow lanes */
};

/* The members that reshaping may change, as numbers joined with '+'. shape_parse() zeroes the
 * others, ignores what follows the numbers, and returns whether they are valid. */
void shape_format(const struct shape *shape, char text[JOB_STATE_SHAPE_BYTES]);
bool shape_parse(const char *text, struct shape *shape);

struct shape_number {
    long *member;
    long limit; /* it must be less */
};

bool shape_parse_numbers(const char *text, const struct shape_number *numbers, size_t count);

long shape_task_width(const struct shape *shape);

/* 0 if that depends on what the job is given. */
long shape_task_count(const struct shape *shape);

/* Whether the request says how many tasks there are. */
bool shape_counts_tasks(const struct shape *shape);

/* Derives the number of tasks or of GPUs from the other, as --ntasks-per-gpu does. */
void shape_apply_tasks_per_gpu(struct shape *shape, long tasks_per_gpu);

/* Scales the per-node requests for a node that runs `after` tasks instead of `before`. */
void shape_scale_per_node(struct shape *shape, long before, long after);

/* Doubles the nodes, as far as there are tasks and GPUs for them, and divides what is given per
 * node. The number of tasks stays. A request that says nothing about nodes is left to shape_fit().
 */
void shape_double(struct shape *shape);

/* The same with any factor. */
void shape_multiply_by(struct shape *shape, long factor);

/* One line that tells the user what the fitted job has become. */
void shape_describe(const struct shape *written, const struct shape *shape, enum job_layout layout,
                    struct errmsg *line);

#endif
