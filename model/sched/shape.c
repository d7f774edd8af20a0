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

static void multiply(struct shape *shape, long factor)
{
    /* Such a job runs one task of that size on each node, and has no use for more. */
    if (!shape_counts_tasks(shape) && shape->cpus_per_task > 1 && !shape->whole_nodes)
        return;
    long tasks = task_count(shape);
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
    multiply(shape, LANE_COUNT);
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
    long most_compact_tasks;       /* on one whole node, even if its lanes are too narrow */
    bool has_memory;               /* on some node */
    struct lane_range range;
};

static long tasks_in_memory(const struct shape *shape, const struct node_kind *kind)
{
    if (!kind->memory_mb || !shape->memory_per_cpu_mb)
        return kind->memory_mb && kind->memory_mb < shape->memory_per_node_mb ? 0 : LONG_MAX;
    return kind->memory_mb / shape->memory_per_cpu_mb / task_width(shape);
}

static void widen_range(struct lane_range *range, const struct shape *shape,
                        const struct node_kind *kind)
{
    long cpus = lane_cpus(shape, kind);
    if (!range->fewest_cpus || cpus < range->fewest_cpus) {
        range->fewest_cpus = cpus;
        range->threads = shape_cpus_per_core(shape, kind->threads);
    }
    range->most_cpus = MAX(range->most_cpus, cpus);
    range->most_allocated_cpus = MAX(range->most_allocated_cpus, kind->lane_cores * kind->threads);
}

static struct capacity capacity_for(const struct shape *shape, const struct node_kind *kinds,
                                    int count)
{
    struct capacity capacity = {.fewest_tasks = LONG_MAX};
    long needed = shape->overcommit ? 1 : tasks_on_a_node(shape);
    for (const struct node_kind *kind = kinds; kind < kinds + count; kind++) {
        if (tasks_in_memory(shape, kind) < needed)
            continue;
        long cpus = lane_cpus(shape, kind);
        long compact = kind->cores * shape_cpus_per_core(shape, kind->threads) / task_width(shape);
        capacity.has_memory = true;
        capacity.widest_cpus = MAX(capacity.widest_cpus, cpus);
        capacity.most_compact_tasks = MAX(capacity.most_compact_tasks, compact);
        if (cpus <
            MAX(shape->overcommit ? 1 : needed * task_width(shape), shape->min_cpus_per_node))
            continue;
        long tasks = MIN(MAX(cpus / task_width(shape), 1), tasks_in_memory(shape, kind));
        if (shape->tasks_per_node)
            tasks = MIN(tasks, shape->tasks_per_node);
        capacity.nodes += kind->count;
        capacity.tasks += kind->count * tasks;
        capacity.fewest_tasks = MIN(capacity.fewest_tasks, tasks);
        capacity.most_tasks = MAX(capacity.most_tasks, tasks);
        widen_range(&capacity.range, shape, kind);
    }
    return capacity;
}

struct lane_range shape_lane_range(const struct shape *shape, const struct node_kind *kinds,
                                   int kind_count)
{
    return capacity_for(shape, kinds, kind_count).range;
}

void shape_multiply(struct shape *shape, const struct node_kind *kinds, int kind_count)
{
    struct shape doubled = *shape;
    shape_double(&doubled);
    if (capacity_for(&doubled, kinds, kind_count).nodes == 0 && task_count(shape) &&
        tasks_on_a_node(shape) <= capacity_for(shape, kinds, kind_count).most_compact_tasks)
        multiply(shape, LANE_COUNT + 1);
    else
        *shape = doubled;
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
    if (shape->gpus && shape->gpus == shape->max_nodes)
        return error_set(err,
                         "cannot %s: each node needs one of the job's %ld GPU%s, and the tasks do "
                         "not fit that many lanes; request more GPUs, or leave out --%s",
                         verb, shape->gpus, PLURAL(shape->gpus), verb);
    if (shape->min_cpus_per_node > MAX(widest, tasks_on_a_node(shape) * task_width(shape)))
        return error_set(err, "cannot %s with %ld CPUs on a node: a lane has %ld; lower --mincpus",
                         verb, shape->min_cpus_per_node, widest);
    return error_set(
        err, "cannot %s %ld tasks on each node: they need %ld CPUs and a lane has %ld; %s", verb,
        tasks_on_a_node(shape), tasks_on_a_node(shape) * task_width(shape), widest,
        shape->tasks && shape->max_nodes
            ? "use more nodes for the same --ntasks, or give --ntasks alone"
            : "give --ntasks instead of --nodes and --ntasks-per-node");
}

/* Slurm allocates memory for each CPU of a whole node, the idle lane's too. */
static int check_whole_node_memory(const struct shape *shape, long nodes,
                                   const struct node_kind *kinds, int count, struct errmsg *err)
{
    for (const struct node_kind *kind = kinds; kind < kinds + count; kind++) {
        long threads =
            MIN(kind->threads, shape->threads_per_core ? shape->threads_per_core : INT_MAX);
        if (!kind->memory_mb || shape->memory_per_cpu_mb * kind->cores * threads <= kind->memory_mb)
            nodes -= kind->count;
    }
    if (nodes <= 0)
        return 0;
    return error_set(
        err,
        "cannot spread: the job gets whole nodes, which do not have %ld MB for each of "
        "their CPUs; give --mem instead of --mem-per-cpu",
        shape->memory_per_cpu_mb);
}

int shape_fit(struct shape *shape, enum job_layout layout, const struct node_kind *kinds,
              int kind_count, struct errmsg *err)
{
    const char *verb = layout == LAYOUT_SPREAD ? "spread" : "stripe";
    struct capacity capacity = capacity_for(shape, kinds, kind_count);
    if (!capacity.has_memory)
        return error_set(err,
                         "cannot %s: no node in the partition has the features, memory and devices "
                         "that the job requests; request less, or use another partition",
                         verb);
    if (capacity.nodes == 0)
        return report_narrow_lanes(shape, verb, capacity.widest_cpus, err);

    /* Memory was divided for an even share of the tasks, which a narrow lane would upset. */
    if (shape->memory_per_node_mb && shape->min_nodes && shape->tasks && !shape->overcommit) {
        struct shape even = *shape;
        even.min_cpus_per_node = divide_up(shape->tasks, shape->min_nodes) * task_width(shape);
        struct capacity wide = capacity_for(&even, kinds, kind_count);
        if (wide.nodes > 0 && wide.nodes < capacity.nodes) {
            *shape = even;
            capacity = wide;
        }
    }

    /* For a striped job, the select plugin adds nodes if it picks narrow lanes. A spread job is
     * allocated whole nodes without that check, so assume the narrowest lane. */
    long tasks = shape->overcommit ? 1 : MAX(task_count(shape), 1);
    long per_lane = layout == LAYOUT_SPREAD ? capacity.fewest_tasks : capacity.most_tasks;
    long nodes = MAX(shape->min_nodes, divide_up(tasks, per_lane));
    if (!shape->min_nodes && !shape_counts_tasks(shape) && shape->whole_nodes)
        nodes = LANE_COUNT;
    if (shape->gpus && nodes > shape->gpus)
        return error_set(err,
                         "cannot %s: on lanes the job needs %ld nodes, and each needs one of its "
                         "%ld GPU%s; request more GPUs, or leave out --%s",
                         verb, nodes, shape->gpus, PLURAL(shape->gpus), verb);
    if (nodes > capacity.nodes || tasks > capacity.tasks)
        return error_set(err,
                         "cannot %s: on lanes the job needs %ld nodes, and the partition has %ld "
                         "that fit; make the job smaller, or leave out --%s",
                         verb, MAX(nodes, capacity.nodes + 1), capacity.nodes, verb);

    if (layout == LAYOUT_SPREAD &&
        check_whole_node_memory(shape, nodes, kinds, kind_count, err) < 0)
        return -1;

    if (!shape->min_nodes && !shape->tasks_per_node && shape->tasks && nodes > 1) {
        long before = divide_up(tasks, divide_up(tasks, MAX(capacity.most_compact_tasks, 1)));
        long after = per_lane == capacity.fewest_tasks ? divide_up(tasks, nodes) : per_lane;
        shape_scale_per_node(shape, before, MIN(before, after));
    }
    shape->min_nodes = nodes;
    return 0;
}

int shape_check_gpus(const struct shape *written, const struct shape *shape, struct errmsg *err)
{
    long nodes = shape->min_nodes, tasks = task_count(shape);
    long before = written->min_nodes ? written->min_nodes : divide_up(nodes, LANE_COUNT);
    if (shape->gpus % nodes == 0 && shape->gpus / nodes * divide_up(tasks, before) >=
                                        shape->gpus / before * divide_up(tasks, nodes))
        return 0;
    return error_set(
        err,
        "cannot use lanes: %ld tasks and %ld GPUs do not divide evenly over %ld nodes; "
        "give --gpus-per-task or --gpus-per-node instead of --gpus",
        tasks, shape->gpus, nodes);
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

void shape_describe(const struct shape *written, const struct shape *shape, enum job_layout layout,
                    struct errmsg *line)
{
    const char *text = line->text;
    error_format(line, "%s: ", layout == LAYOUT_SPREAD ? "spread" : "striped");
    if (task_count(shape))
        error_format(line, "%s%ld task%s on ", text, task_count(shape), PLURAL(task_count(shape)));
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
