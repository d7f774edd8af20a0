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

bool shape_parse_numbers(const char *text, const struct shape_number *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if ((i > 0 && *text++ != '+') || *text < '0' || *text > '9')
            return false;
        char *end;
        *numbers[i].member = strtol(text, &end, 10);
        if (*numbers[i].member >= numbers[i].limit)
            return false;
        text = end;
    }
    return true;
}

bool shape_parse(const char *text, struct shape *shape)
{
    *shape = (struct shape){0};
    const struct shape_number numbers[] = {
        {&shape->min_nodes, INT_MAX},
        {&shape->max_nodes, INT_MAX},
        {&shape->tasks, INT_MAX},
        {&shape->tasks_per_node, UINT16_MAX - 1},
        {&shape->tasks_per_socket, UINT16_MAX - 1},
        {&shape->min_cpus_per_node, UINT16_MAX - 1},
        {&shape->memory_per_node_mb, LONG_MAX},
    };
    return shape_parse_numbers(text, numbers, ARRAY_LENGTH(numbers)) &&
           (!shape->max_nodes || shape->max_nodes >= shape->min_nodes);
}

long shape_task_width(const struct shape *shape)
{
    return MAX(shape->cpus_per_task, 1);
}

long shape_task_count(const struct shape *shape)
{
    if (shape->tasks || shape->max_nodes > shape->min_nodes)
        return shape->tasks;
    return shape->tasks_per_node * MAX(shape->min_nodes, 1);
}

bool shape_counts_tasks(const struct shape *shape)
{
    return shape->tasks || shape->tasks_per_node;
}

void shape_apply_tasks_per_gpu(struct shape *shape, long tasks_per_gpu)
{
    if (!shape->tasks)
        shape->tasks = MIN(shape->gpus * tasks_per_gpu, INT_MAX - 1);
    else if (!shape->gpus)
        shape->gpus = divide_up(shape->tasks, tasks_per_gpu);
}

void shape_scale_per_node(struct shape *shape, long before, long after)
{
    if (before < 1)
        return;
    /* Divide first, so that no memory size can overflow. */
    long memory_mb = shape->memory_per_node_mb;
    shape->memory_per_node_mb =
        memory_mb / before * after + divide_up(memory_mb % before * after, before);
    shape->min_cpus_per_node = divide_up(shape->min_cpus_per_node * after, before);
}

/* With a range of nodes, a task must keep its share at both ends. */
static void divide_per_node(struct shape *shape, long tasks, long nodes, long more, long most)
{
    struct shape widest = *shape;
    shape_scale_per_node(shape, divide_up(tasks, nodes), divide_up(tasks, more));
    if (widest.max_nodes <= nodes)
        return;
    shape_scale_per_node(&widest, divide_up(tasks, widest.max_nodes), divide_up(tasks, most));
    shape->memory_per_node_mb = MAX(shape->memory_per_node_mb, widest.memory_per_node_mb);
}

void shape_multiply_by(struct shape *shape, long factor)
{
    /* Such a job runs one task of that size on each node, and has no use for more. */
    if (!shape_counts_tasks(shape) && shape->cpus_per_task > 1 && !shape->whole_nodes)
        return;
    long tasks = shape_task_count(shape);
    long nodes = shape->min_nodes;
    if (!nodes && shape->tasks_per_node)
        nodes = MAX(divide_up(tasks, shape->tasks_per_node), 1);
    long most = MIN(tasks ? MIN(tasks, INT_MAX) : INT_MAX, shape->gpus ? shape->gpus : INT_MAX);
    long more = MIN(factor * nodes, most);
    if (more <= nodes || shape->tasks_per_node == 1)
        return;

    /* Without a count, one task may be all that runs on a node, and it keeps the node's memory. */
    if (tasks)
        divide_per_node(shape, tasks, nodes, more, MIN(factor * shape->max_nodes, most));
    else if (shape->tasks_per_node)
        shape_scale_per_node(shape, shape->tasks_per_node,
                             divide_up(shape->tasks_per_node, factor));
    else
        shape->min_cpus_per_node = divide_up(shape->min_cpus_per_node, factor);
    shape->max_nodes = shape->min_nodes ? MIN(factor * shape->max_nodes, most) : more;
    shape->min_nodes = more;
    if (!shape->whole_sockets && more == factor * nodes)
        shape->tasks_per_socket = divide_up(shape->tasks_per_socket, factor);

    /* If no number of tasks per node gives the same total, request the total instead. */
    shape->tasks_per_node = divide_up(shape->tasks_per_node, factor);
    if (tasks && shape->tasks_per_node * more != tasks) {
        shape->tasks = tasks;
        shape->tasks_per_node = 0;
    }
}

void shape_double(struct shape *shape)
{
    shape_multiply_by(shape, LANE_COUNT);
}

void shape_describe(const struct shape *written, const struct shape *shape, enum job_layout layout,
                    struct errmsg *line)
{
    const char *text = line->text;
    error_format(line, "%s: ", layout == LAYOUT_SPREAD ? "spread" : "striped");
    if (shape_task_count(shape))
        error_format(line, "%s%ld task%s on ", text, shape_task_count(shape),
                     PLURAL(shape_task_count(shape)));
    error_format(line, "%shalf the cores of %ld", text, shape->min_nodes);
    if (shape->max_nodes > shape->min_nodes)
        error_format(line, "%s to %ld", text, shape->max_nodes);
    error_format(line, "%s node%s", text, PLURAL(MAX(shape->min_nodes, shape->max_nodes)));
    if (shape->memory_per_node_mb)
        error_format(line, "%s, with %ld MB on each", text, shape->memory_per_node_mb);
    if (written->tasks_per_node && !shape->tasks_per_node)
        error_format(
            line, "%s; the tasks do not divide evenly, so SLURM_NTASKS_PER_NODE is not set", text);
    if (!shape_counts_tasks(shape) && written->min_nodes && shape->min_nodes > written->min_nodes)
        error_format(line, "%s; steps start as many tasks as they would on %ld", text,
                     written->min_nodes);
}
