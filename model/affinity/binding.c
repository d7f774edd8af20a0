#include "model/affinity/binding.h"

#include "common/util/array.h"
#include "model/affinity/lanes.h"

static bool keep_all(const struct cpu *cpu, const void *context)
{
    (void)cpu;
    (void)context;
    return true;
}

static struct cpu_map *find_lane(const struct node_allocation *allocation,
                                 const struct job_options *options, int *lane, struct errmsg *err)
{
    enum level unit;
    if (lane_choose_unit(allocation->node, options->isolate, &unit, err) < 0)
        return NULL;
    /* With --isolate, the controller allocates alternate sockets. Depending on the site's
     * configuration, Slurm's sockets are packages, NUMA nodes or caches. */
    enum level first = options->isolate ? LEVEL_PACKAGE : LEVEL_CORE;
    enum level last = options->isolate ? LEVEL_CACHE : LEVEL_CORE;
    for (enum level level = first; level <= last; level++) {
        if (lane_is_held(allocation->node, allocation->job, level)) {
            *lane = lane_of_unit(allocation->job->cpus[0].domain[level]);
            return cpu_map_filter(allocation->job, keep_all, NULL, err);
        }
    }
    /* Stock cons_tres gives a striped job half of each socket, in adjacent cores. */
    int node_cores = cpu_map_count_domains(allocation->node, LEVEL_CORE);
    if (options->stripe && !options->lane_chosen && !options->isolate && node_cores > 1 &&
        cpu_map_count_domains(allocation->job, LEVEL_CORE) <= lane_width(node_cores, 0)) {
        *lane = allocation->job->cpus[0].domain[LEVEL_CORE] !=
                allocation->node->cpus[0].domain[LEVEL_CORE];
        return cpu_map_filter(allocation->job, keep_all, NULL, err);
    }
    *lane = options->stripe ? options->lane : 0;
    return lane_extract(allocation->job, unit, *lane, err);
}

/* Picks the CPUs that the step's tasks divide among them: `lane_usable` or all that is usable. */
static const struct cpu_map *choose_pool(const struct node_allocation *allocation,
                                         const struct cpu_map *lane,
                                         const struct cpu_map *lane_usable,
                                         const struct task_shape *shape)
{
    if (placement_fits(lane_usable, shape))
        return lane_usable;
    /* If the job has the whole node, too many tasks for a lane is the user's error, and is
     * reported. A step or job that Slurm gave only a few CPUs runs on those instead. */
    bool whole_node = allocation->job->count == allocation->node->count;
    if (whole_node && !placement_fits(lane, shape))
        return lane_usable;
    return allocation->usable;
}

static struct cpu_map *choose_cpus(const struct cpu_map *pool, const struct task_shape *shape,
                                   int task, struct errmsg *err)
{
    struct placement *placement = placement_create(pool, shape, err);
    if (!placement) {
        if (err)
            error_format(err, "%s; use more nodes or fewer tasks", err->text);
        return NULL;
    }
    struct cpu_map *cpus = task == WHOLE_LANE ? cpu_map_filter(pool, keep_all, NULL, err)
                                              : placement_task_cpus(placement, task, err);
    placement_destroy(placement);
    return cpus;
}

static bool is_on_package(const struct cpu *cpu, const void *package)
{
    return cpu->domain[LEVEL_PACKAGE] == *(const int *)package;
}

/* Leaves the CPUs of the task's package, and the tasks that share those. */
static int keep_to_package(const struct node_allocation *allocation, struct cpu_map **lane_usable,
                           struct cpu_map **usable, struct task_shape *shape, int *task,
                           struct errmsg *err)
{
    int package = allocation->packages[*task], tasks = shape->tasks, own = *task;
    shape->tasks = *task = 0;
    for (int other = 0; other < tasks; other++) {
        shape->tasks += allocation->packages[other] == package;
        *task += allocation->packages[other] == package && other < own;
    }
    struct cpu_map *whole_lane = *lane_usable;
    *lane_usable = cpu_map_filter(whole_lane, is_on_package, &package, err);
    cpu_map_destroy(whole_lane);
    *usable = cpu_map_filter(allocation->usable, is_on_package, &package, err);
    return *lane_usable && *usable ? 0 : -1;
}

int binding_plan(const struct node_allocation *allocation, const struct job_options *options,
                 const struct task_shape *shape, int task, struct binding *binding,
                 struct errmsg *err)
{
    struct task_shape own =
        task == WHOLE_LANE ? (struct task_shape){.tasks = 1, .cpus_per_task = 1} : *shape;
    *binding = (struct binding){0};
    struct cpu_map *lane = find_lane(allocation, options, &binding->lane, err);
    struct cpu_map *lane_usable = lane ? cpu_map_intersect(lane, allocation->usable, err) : NULL;
    struct cpu_map *on_package = NULL;
    if (lane_usable &&
        (!allocation->packages || task == WHOLE_LANE ||
         keep_to_package(allocation, &lane_usable, &on_package, &own, &task, err) == 0)) {
        const struct cpu_map *pool = on_package && !placement_fits(lane_usable, &own)
                                         ? on_package
                                         : choose_pool(allocation, lane, lane_usable, &own);
        int room = placement_capacity(pool, own.meaning) / MAX(own.tasks, 1);
        own.cpus_per_task = MAX(own.cpus_per_task, MIN(own.most_cpus_per_task, room));
        binding->cpus_per_task = own.cpus_per_task;
        binding->off_lane = pool->count != lane_usable->count;
        binding->cpus = choose_cpus(pool, &own, task, err);
    }
    cpu_map_destroy(on_package);
    cpu_map_destroy(lane_usable);
    cpu_map_destroy(lane);
    if (!binding->cpus)
        return -1;
    binding_plan_memory(allocation->node, binding->cpus, options, &binding->memory);
    return 0;
}

static void add_node(struct memory_policy *memory, int node)
{
    if (node != NO_MEMORY_NODE)
        memory->nodes[node] = true;
}

/* On a node with memory tiers, a protected job takes the fast tier first, and any other striped
 * job overflows into the slow one before it takes another NUMA node's ordinary memory. Returns
 * false if there is no such choice to make. */
static bool choose_tiers(const struct cpu_map *node, const struct cpu_map *cpus,
                         const struct job_options *options, struct memory_policy *memory)
{
    bool protected = options->protect_pct > 0;
    const struct cpu *first = &cpus->cpus[0];
    if (protected && first->fast_memory_node != NO_MEMORY_NODE) {
        for (int i = 0; i < cpus->count; i++)
            add_node(memory, cpus->cpus[i].fast_memory_node);
        return true;
    }
    if (!options->stripe || first->slow_memory_node == NO_MEMORY_NODE)
        return false;
    /* The kernel tries the nearest of several preferred nodes first. */
    for (int i = 0; protected && i < node->count; i++)
        add_node(memory, node->cpus[i].memory_node);
    for (int i = 0; !protected && i < cpus->count; i++) {
        add_node(memory, cpus->cpus[i].memory_node);
        add_node(memory, cpus->cpus[i].slow_memory_node);
    }
    return true;
}

void binding_plan_memory(const struct cpu_map *node, const struct cpu_map *cpus,
                         const struct job_options *options, struct memory_policy *memory)
{
    *memory = (struct memory_policy){.mode = POLICY_PREFER};
    if (options->memory == MEMORY_LOCAL && choose_tiers(node, cpus, options, memory))
        return;
    for (int i = 0; i < cpus->count; i++)
        add_node(memory, cpus->cpus[i].memory_node);
    if (options->memory == MEMORY_UNBOUND)
        memory->mode = POLICY_DEFAULT;
    else if (options->memory == MEMORY_STRICT)
        memory->mode = POLICY_STRICT;
    else if (cpu_map_count_domains(cpus, LEVEL_NUMA) > 1)
        memory->mode = POLICY_LOCAL;
}
