#include "model/sched/shape.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"

enum job_layout layout_asked(const struct job_options *options, bool exclusive)
{
    if (options->spread)
        return LAYOUT_SPREAD;
    if (!options->stripe)
        return LAYOUT_COMPACT;
    if (!exclusive)
        return LAYOUT_STRIPE;
    return options->lane_chosen ? LAYOUT_COMPACT : LAYOUT_SPREAD;
}

void shape_format(const struct shape *shape, char text[JOB_STATE_SHAPE_BYTES])
{
    snprintf(text, JOB_STATE_SHAPE_BYTES, "%ld+%ld+%ld+%ld+%ld+%ld+%ld", shape->min_nodes,
             shape->max_nodes, shape->tasks, shape->tasks_per_node, shape->tasks_per_socket,
             shape->min_cpus_per_node, shape->memory_per_node_mb);
}

bool shape_parse(const char *text, struct shape *shape)
{
    *shape = (struct shape){0};
    const struct {
        long *member;
        long limit;
    } numbers[] = {
        {&shape->min_nodes, INT_MAX},
        {&shape->max_nodes, INT_MAX},
        {&shape->tasks, INT_MAX},
        {&shape->tasks_per_node, UINT16_MAX - 1},
        {&shape->tasks_per_socket, UINT16_MAX - 1},
        {&shape->min_cpus_per_node, UINT16_MAX - 1},
        {&shape->memory_per_node_mb, LONG_MAX},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        if ((i > 0 && *text++ != '+') || *text < '0' || *text > '9')
            return false;
        char *end;
        *numbers[i].member = strtol(text, &end, 10);
        if (*numbers[i].member >= numbers[i].limit)
            return false;
        text = end;
    }
    return !shape->max_nodes || shape->max_nodes >= shape->min_nodes;
}

static long divide_up(long amount, long parts)
{
    return parts > 0 ? (amount + parts - 1) / parts : 0;
}

static long task_width(const struct shape *shape)
{
    return MAX(shape->cpus_per_task, 1);
}

/* 0 if that depends on what the job is given. */
static long task_count(const struct shape *shape)
{
    if (shape->tasks || shape->max_nodes > shape->min_nodes)
        return shape->tasks;
    return shape->tasks_per_node * MAX(shape->min_nodes, 1);
}

/* Scales the per-node requests for a node that runs `after` tasks instead of `before`. */
static void scale_per_node(struct shape *shape, long before, long after)
{
    if (before < 1)
        return;
    /* Divide first, so that no memory size can overflow. */
    long memory_mb = shape->memory_per_node_mb;
    shape->memory_per_node_mb =
        memory_mb / before * after + divide_up(memory_mb % before * after, before);
    shape->min_cpus_per_node = divide_up(shape->min_cpus_per_node * after, before);
}

void shape_double(struct shape *shape)
{
    long tasks = task_count(shape);
    long nodes = shape->min_nodes;
    if (!nodes && shape->tasks_per_node)
        nodes = MAX(divide_up(tasks, shape->tasks_per_node), 1);
    long most = tasks ? MIN(tasks, INT_MAX) : INT_MAX;
    long doubled = MIN(LANE_COUNT * nodes, most);
    if (doubled <= nodes || shape->tasks_per_node == 1)
        return;

    if (tasks)
        scale_per_node(shape, divide_up(tasks, nodes), divide_up(tasks, doubled));
    else
        scale_per_node(shape, LANE_COUNT, 1);
    shape->max_nodes = shape->min_nodes ? MIN(LANE_COUNT * shape->max_nodes, most) : doubled;
    shape->min_nodes = doubled;
    if (!shape->whole_sockets)
        shape->tasks_per_socket = divide_up(shape->tasks_per_socket, LANE_COUNT);

    /* If no number of tasks per node gives the same total, request the total instead. */
    shape->tasks_per_node = divide_up(shape->tasks_per_node, LANE_COUNT);
    if (tasks && shape->tasks_per_node * doubled != tasks) {
        shape->tasks = tasks;
        shape->tasks_per_node = 0;
    }
}

/* The most tasks that the request forces on one node. */
static long tasks_on_a_node(const struct shape *shape)
{
    if (shape->tasks && shape->max_nodes)
        return divide_up(shape->tasks, shape->max_nodes);
    if (shape->tasks && shape->tasks_per_node)
        return MIN(shape->tasks, shape->tasks_per_node);
    return MAX(shape->tasks_per_node, 1);
}

static bool step_fits(const struct shape *shape, long job_nodes, long lane_cpus)
{
    return shape->min_nodes <= job_nodes &&
           MAX(tasks_on_a_node(shape), shape->tasks_per_node) * task_width(shape) <= lane_cpus;
}

bool shape_double_step(struct shape *shape, long job_nodes, long lane_cpus)
{
    struct shape doubled = *shape;
    shape_double(&doubled);
    if (shape->overcommit || step_fits(shape, job_nodes, lane_cpus) ||
        !step_fits(&doubled, job_nodes, lane_cpus))
        return false;
    *shape = doubled;
    return true;
}

long shape_cpus_per_core(const struct shape *shape, long threads)
{
    if (shape->threads_per_core)
        threads = MIN(threads, shape->threads_per_core);
    if (shape->tasks_per_core)
        threads = MIN(threads, shape->tasks_per_core * task_width(shape));
    return threads;
}

static long lane_cpus(const struct shape *shape, const struct node_kind *kind)
{
    return kind->lane_cores * shape_cpus_per_core(shape, kind->threads);
}

/* The combined capacity of the lanes that are wide enough for the job. */
struct capacity {
    long nodes;
    long tasks;
    long widest_cpus;              /* of all lanes, even those that are too narrow */
    long fewest_tasks, most_tasks; /* on one lane */
    long most_compact_tasks;       /* on one whole node */
};

static struct capacity capacity_for(const struct shape *shape, const struct node_kind *kinds,
                                    int count)
{
    struct capacity capacity = {.fewest_tasks = LONG_MAX};
    long needed = shape->overcommit ? 1 : tasks_on_a_node(shape) * task_width(shape);
    for (const struct node_kind *kind = kinds; kind < kinds + count; kind++) {
        long cpus = lane_cpus(shape, kind);
        capacity.widest_cpus = MAX(capacity.widest_cpus, cpus);
        if (cpus < MAX(needed, shape->min_cpus_per_node))
            continue;
        long tasks = MAX(cpus / task_width(shape), 1);
        if (shape->tasks_per_node)
            tasks = MIN(tasks, shape->tasks_per_node);
        long compact = kind->cores * shape_cpus_per_core(shape, kind->threads) / task_width(shape);
        capacity.nodes += kind->count;
        capacity.tasks += kind->count * tasks;
        capacity.fewest_tasks = MIN(capacity.fewest_tasks, tasks);
        capacity.most_tasks = MAX(capacity.most_tasks, tasks);
        capacity.most_compact_tasks = MAX(capacity.most_compact_tasks, compact);
    }
    return capacity;
}

static int report_narrow_lanes(const struct shape *shape, const char *verb, long widest,
                               struct errmsg *err)
{
    const char *unit = widest == 1 ? "CPU" : "CPUs";
    if (widest == 0)
        return error_set(err, "cannot %s: a node needs two cores to have lanes; use other nodes",
                         verb);
    if (task_width(shape) > widest)
        return error_set(err,
                         "cannot %s tasks of %ld CPUs: a lane has %ld %s; use more tasks with "
                         "fewer --cpus-per-task",
                         verb, task_width(shape), widest, unit);
    if (shape->min_cpus_per_node > widest)
        return error_set(err, "cannot %s with %ld CPUs on a node: a lane has %ld; lower --mincpus",
                         verb, shape->min_cpus_per_node, widest);
    return error_set(err,
                     "cannot %s %ld tasks on each node: they need %ld CPUs and a lane has %ld; use "
                     "more nodes",
                     verb, tasks_on_a_node(shape), tasks_on_a_node(shape) * task_width(shape),
                     widest);
}

int shape_fit(struct shape *shape, enum job_layout layout, const struct node_kind *kinds,
              int kind_count, struct errmsg *err)
{
    const char *verb = layout == LAYOUT_SPREAD ? "spread" : "stripe";
    struct capacity capacity = capacity_for(shape, kinds, kind_count);
    if (capacity.nodes == 0)
        return report_narrow_lanes(shape, verb, capacity.widest_cpus, err);

    /* For a striped job, the select plugin adds nodes if it picks narrow lanes. A spread job is
     * allocated whole nodes without that check, so assume the narrowest lane. */
    long tasks = shape->overcommit ? 1 : MAX(task_count(shape), 1);
    long per_lane = layout == LAYOUT_SPREAD ? capacity.fewest_tasks : capacity.most_tasks;
    long nodes = MAX(shape->min_nodes, divide_up(tasks, per_lane));
    if (nodes > capacity.nodes || tasks > capacity.tasks)
        return error_set(err,
                         "cannot %s: on lanes the job needs %ld nodes, and the partition has %ld "
                         "that fit; make the job smaller, or leave out --%s",
                         verb, MAX(nodes, capacity.nodes + 1), capacity.nodes, verb);

    if (!shape->min_nodes && !shape->tasks_per_node && nodes > 1)
        scale_per_node(shape, MIN(tasks, capacity.most_compact_tasks), MIN(tasks, per_lane));
    shape->min_nodes = nodes;
    return 0;
}

long shape_size(const struct shape *shape, const struct node_kind *kinds, int kind_count)
{
    if (task_count(shape))
        return task_count(shape) * task_width(shape);
    return shape->min_nodes * capacity_for(shape, kinds, kind_count).widest_cpus;
}

bool shape_suits_both_layouts(const struct shape *shape, const struct node_kind *kinds,
                              int kind_count)
{
    if (shape->overcommit || shape->max_nodes > shape->min_nodes || shape->min_nodes % LANE_COUNT)
        return false;
    long used = task_count(shape) * task_width(shape);
    for (int i = 0; i < kind_count; i++) {
        long held = shape->min_nodes * lane_cpus(shape, &kinds[i]);
        if (used <= held && (double)used >= SHAPE_FULL_SHARE * (double)held)
            return true;
    }
    return false;
}
