#include "model/sched/shape_fit.h"

#include <limits.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"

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
        threads = MIN(threads, shape->tasks_per_core * shape_task_width(shape));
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
    bool has_narrow_lanes;
    struct lane_range range;
};

static long tasks_in_memory(const struct shape *shape, const struct node_kind *kind)
{
    if (!kind->memory_mb || !shape->memory_per_cpu_mb)
        return kind->memory_mb && kind->memory_mb < shape->memory_per_node_mb ? 0 : LONG_MAX;
    return kind->memory_mb / shape->memory_per_cpu_mb / shape_task_width(shape);
}

/* The tasks that a node's memory and GPUs allow, whether on a lane or not. */
static long tasks_apart_from_cpus(const struct shape *shape, const struct node_kind *kind)
{
    return MIN(tasks_in_memory(shape, kind),
               kind->gpus && shape->gpus_per_task ? kind->gpus / shape->gpus_per_task : LONG_MAX);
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
        if (tasks_apart_from_cpus(shape, kind) < needed)
            continue;
        long cpus = lane_cpus(shape, kind);
        long compact =
            kind->cores * shape_cpus_per_core(shape, kind->threads) / shape_task_width(shape);
        capacity.has_memory = true;
        capacity.widest_cpus = MAX(capacity.widest_cpus, cpus);
        capacity.most_compact_tasks =
            MAX(capacity.most_compact_tasks, MIN(compact, tasks_apart_from_cpus(shape, kind)));
        if (cpus < MAX(shape->overcommit ? 1 : needed * shape_task_width(shape),
                       shape->min_cpus_per_node)) {
            capacity.has_narrow_lanes = true;
            continue;
        }
        long tasks =
            MIN(MAX(cpus / shape_task_width(shape), 1), tasks_apart_from_cpus(shape, kind));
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

long shape_nodes_beyond_cpus(const struct shape *shape, const struct node_kind *kinds,
                             int kind_count)
{
    long most_gpus = 0, by_cpus = 1, by_others = 1, tasks = MAX(shape_task_count(shape), 1);
    for (const struct node_kind *kind = kinds; kind < kinds + kind_count; kind++) {
        long cpus = kind->cores * shape_cpus_per_core(shape, kind->threads);
        most_gpus = MAX(most_gpus, kind->gpus);
        by_cpus = MAX(by_cpus, cpus / shape_task_width(shape));
        by_others = MAX(by_others, MIN(tasks_apart_from_cpus(shape, kind), tasks));
    }
    long nodes = MAX(most_gpus ? divide_up(shape->gpus, most_gpus) : 0,
                     shape->overcommit ? 0 : divide_up(tasks, by_others));
    return nodes > divide_up(tasks, by_cpus) ? nodes : 0;
}

void shape_widen(struct shape *shape, const struct node_kind *kinds, int kind_count)
{
    struct shape doubled = *shape;
    shape_double(&doubled);
    if (capacity_for(&doubled, kinds, kind_count).nodes == 0 && shape_task_count(shape) &&
        tasks_on_a_node(shape) <= capacity_for(shape, kinds, kind_count).most_compact_tasks)
        shape_multiply_by(shape, LANE_COUNT + 1);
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
    if (shape_task_width(shape) > widest)
        return error_set(err,
                         "cannot %s tasks of %ld CPUs: a lane has %ld %s; use more tasks with "
                         "fewer --cpus-per-task",
                         verb, shape_task_width(shape), widest, unit);
    if (shape->gpus && shape->gpus == shape->max_nodes)
        return error_set(err,
                         "cannot %s: each node needs one of the job's %ld GPU%s, and the tasks do "
                         "not fit that many lanes; request more GPUs, or leave out --%s",
                         verb, shape->gpus, PLURAL(shape->gpus), verb);
    if (shape->min_cpus_per_node > MAX(widest, tasks_on_a_node(shape) * shape_task_width(shape)))
        return error_set(err, "cannot %s with %ld CPUs on a node: a lane has %ld; lower --mincpus",
                         verb, shape->min_cpus_per_node, widest);
    return error_set(
        err, "cannot %s %ld tasks on each node: they need %ld CPUs and a lane has %ld; %s", verb,
        tasks_on_a_node(shape), tasks_on_a_node(shape) * shape_task_width(shape), widest,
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

    /* Slurm could otherwise add lanes that were not counted here, with fewer tasks on them. */
    if (capacity.has_narrow_lanes && shape->max_nodes && !shape->overcommit)
        shape->min_cpus_per_node =
            MAX(shape->min_cpus_per_node, tasks_on_a_node(shape) * shape_task_width(shape));

    /* Memory was divided for an even share of the tasks, which a narrow lane would upset. */
    if (shape->memory_per_node_mb && shape->min_nodes && shape->tasks && !shape->overcommit) {
        struct shape even = *shape;
        even.min_cpus_per_node =
            divide_up(shape->tasks, shape->min_nodes) * shape_task_width(shape);
        struct capacity wide = capacity_for(&even, kinds, kind_count);
        if (wide.nodes > 0 && wide.nodes < capacity.nodes) {
            *shape = even;
            capacity = wide;
        }
    }

    /* For a striped job, the select plugin adds nodes if it picks narrow lanes. A spread job is
     * allocated whole nodes without that check, so assume the narrowest lane. */
    long tasks = shape->overcommit ? 1 : MAX(shape_task_count(shape), 1);
    long per_lane =
        layout == LAYOUT_SPREAD || shape->on_any_lane ? capacity.fewest_tasks : capacity.most_tasks;
    long fewest = shape_nodes_beyond_cpus(shape, kinds, kind_count);
    long nodes = MAX(MAX(shape->min_nodes, fewest), divide_up(tasks, per_lane));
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
        long before =
            divide_up(tasks, MAX(divide_up(tasks, MAX(capacity.most_compact_tasks, 1)), fewest));
        long after = per_lane == capacity.fewest_tasks ? divide_up(tasks, nodes) : per_lane;
        shape_scale_per_node(shape, before, MIN(before, after));
    }
    shape->min_nodes = nodes;
    return 0;
}

int shape_check_gpus(const struct shape *written, const struct shape *shape, struct errmsg *err)
{
    long nodes = shape->min_nodes, tasks = shape_task_count(shape);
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
    if (shape_task_count(shape))
        return shape_task_count(shape) * shape_task_width(shape);
    return shape->min_nodes * capacity_for(shape, kinds, kind_count).widest_cpus;
}

bool shape_suits_both_layouts(const struct shape *shape, const struct node_kind *kinds,
                              int kind_count)
{
    if (shape->overcommit || shape->max_nodes > shape->min_nodes || shape->min_nodes % LANE_COUNT)
        return false;
    long used = shape_task_count(shape) * shape_task_width(shape);
    for (int i = 0; i < kind_count; i++) {
        long held = shape->min_nodes * lane_cpus(shape, &kinds[i]);
        if (used <= held && (double)used >= SHAPE_FULL_SHARE * (double)held)
            return true;
    }
    return false;
}
