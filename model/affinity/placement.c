#include "model/affinity/placement.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"

enum {
    FREE = -1,
    /* The whole node is depth 0. Below it come the levels, coarsest first. */
    DEPTHS = LEVEL_COUNT + 1
};

/* The unit of assignment: a core, or a single thread. */
struct slot {
    int first_cpu;
    int cpu_count;
    int weight; /* how many of a task's CPUs it counts for */
    int task;
    int group[DEPTHS]; /* at each depth, the index of the first slot in the same domain */
    /* Kept in each group's first slot. */
    int free_weight[DEPTHS];
    int tasks_within[DEPTHS];
};

struct placement {
    const struct cpu_map *cpus;
    int task_count;
    int slot_count;
    struct slot slots[];
};

/* A cache can be smaller than a NUMA node or, with sub-NUMA clustering, larger. */
static void order_levels(const struct cpu_map *cpus, enum level order[LEVEL_COUNT])
{
    int domains[LEVEL_COUNT];
    for (int level = 0; level < LEVEL_COUNT; level++) {
        domains[level] = cpu_map_count_domains(cpus, level);
        int at = level;
        for (; at > 0 && domains[order[at - 1]] > domains[level]; at--)
            order[at] = order[at - 1];
        order[at] = level;
    }
}

static void cut_slots(struct placement *placement, enum cpu_meaning meaning, bool share_cores)
{
    const struct cpu_map *cpus = placement->cpus;
    placement->slot_count = 0;
    placement->task_count = 0;
    for (int i = 0; i < cpus->count; i++) {
        if (share_cores || cpu_map_starts_domain(cpus, i, LEVEL_CORE)) {
            placement->slots[placement->slot_count++] =
                (struct slot){.first_cpu = i, .cpu_count = 1, .weight = 1, .task = FREE};
        } else {
            struct slot *core = &placement->slots[placement->slot_count - 1];
            core->cpu_count += meaning != CPU_IS_FIRST_THREAD;
            core->weight += meaning == CPU_IS_THREAD;
        }
    }
}

static void group_slots(struct placement *placement)
{
    enum level order[LEVEL_COUNT];
    order_levels(placement->cpus, order);
    struct slot *slots = placement->slots;
    for (int i = 0; i < placement->slot_count; i++) {
        bool starts = i == 0;
        for (int depth = 0; depth < DEPTHS; depth++) {
            if (depth > 0)
                starts |=
                    cpu_map_starts_domain(placement->cpus, slots[i].first_cpu, order[depth - 1]);
            slots[i].group[depth] = starts ? i : slots[i - 1].group[depth];
            slots[slots[i].group[depth]].free_weight[depth] += slots[i].weight;
        }
    }
}

/* Compares the tasks around two slots, from the largest domain down to `depth`. */
static bool is_emptier(const struct slot *slots, int a, int b, int depth)
{
    for (int d = 1; d <= depth; d++) {
        int tasks_a = slots[slots[a].group[d]].tasks_within[d];
        int tasks_b = slots[slots[b].group[d]].tasks_within[d];
        if (tasks_a != tasks_b)
            return tasks_a < tasks_b;
    }
    return false;
}

/* The first slot of the emptiest domain at `depth` that has `weight` free, or -1. */
static int find_free_domain(const struct placement *placement, int depth, int weight)
{
    int best = -1;
    for (int i = 0; i < placement->slot_count; i++)
        if (placement->slots[i].free_weight[depth] >= weight &&
            (best < 0 || is_emptier(placement->slots, i, best, depth)))
            best = i;
    return best;
}

static void take_slots(struct placement *placement, int from, int weight)
{
    struct slot *slots = placement->slots;
    int previous = -1;
    for (int i = from; weight > 0; i++) {
        if (slots[i].task != FREE)
            continue;
        slots[i].task = placement->task_count;
        weight -= slots[i].weight;
        for (int depth = 0; depth < DEPTHS; depth++) {
            int group = slots[i].group[depth];
            slots[group].free_weight[depth] -= slots[i].weight;
            slots[group].tasks_within[depth] += previous < group;
        }
        previous = i;
    }
    placement->task_count++;
}

static bool add_task(struct placement *placement, int weight)
{
    for (int depth = DEPTHS - 1; depth >= 0; depth--) {
        int first = find_free_domain(placement, depth, weight);
        if (first >= 0) {
            take_slots(placement, first, weight);
            return true;
        }
    }
    return false;
}

static bool fill(struct placement *placement, const struct task_shape *shape, bool share_cores)
{
    cut_slots(placement, shape->meaning, share_cores);
    group_slots(placement);
    while (shape->tasks == 0 || placement->task_count < shape->tasks)
        if (!add_task(placement, shape->cpus_per_task))
            return shape->tasks == 0;
    return true;
}

static int number_tasks_in_order(struct placement *placement, struct errmsg *err)
{
    int *number = calloc((size_t)placement->task_count + 1, sizeof *number);
    if (!number)
        return error_set(err, "out of memory");
    int seen = 0;
    for (int i = 0; i < placement->slot_count; i++) {
        struct slot *slot = &placement->slots[i];
        if (slot->task == FREE)
            continue;
        if (number[slot->task] == 0)
            number[slot->task] = ++seen;
        slot->task = number[slot->task] - 1;
    }
    free(number);
    return 0;
}

int placement_capacity(const struct cpu_map *cpus, enum cpu_meaning meaning)
{
    return meaning == CPU_IS_THREAD ? cpus->count : cpu_map_count_domains(cpus, LEVEL_CORE);
}

bool placement_fits(const struct cpu_map *cpus, const struct task_shape *shape)
{
    long wanted = (long)MAX(shape->tasks, 1) * shape->cpus_per_task;
    return shape->tasks >= 0 && wanted > 0 && wanted <= placement_capacity(cpus, shape->meaning);
}

static void report_no_fit(const struct cpu_map *cpus, const struct task_shape *shape,
                          struct errmsg *err)
{
    int tasks = MAX(shape->tasks, 1);
    int cores = cpu_map_count_domains(cpus, LEVEL_CORE);
    int capacity = placement_capacity(cpus, shape->meaning);
    error_format(err, "%d task%s of %d CPU%s cannot fit a lane of %d core%s (%d CPU%s)", tasks,
                 PLURAL(tasks), shape->cpus_per_task, PLURAL(shape->cpus_per_task), cores,
                 PLURAL(cores), capacity, PLURAL(capacity));
}

struct placement *placement_create(const struct cpu_map *cpus, const struct task_shape *shape,
                                   struct errmsg *err)
{
    if (!placement_fits(cpus, shape)) {
        report_no_fit(cpus, shape, err);
        return NULL;
    }
    struct placement *placement =
        calloc(1, sizeof *placement + (size_t)cpus->count * sizeof(struct slot));
    if (!placement) {
        error_format(err, "out of memory");
        return NULL;
    }
    placement->cpus = cpus;
    /* If whole cores are too few, then CPUs are threads, and placement_fits() has checked that
     * single threads suffice. */
    if (!fill(placement, shape, false))
        fill(placement, shape, true);
    if (number_tasks_in_order(placement, err) < 0) {
        placement_destroy(placement);
        return NULL;
    }
    return placement;
}

void placement_destroy(struct placement *placement)
{
    free(placement);
}

int placement_task_count(const struct placement *placement)
{
    return placement->task_count;
}

struct cpu_map *placement_task_cpus(const struct placement *placement, int task, struct errmsg *err)
{
    int count = 0;
    for (int i = 0; i < placement->slot_count; i++)
        if (placement->slots[i].task == task)
            count += placement->slots[i].cpu_count;
    struct cpu_map *cpus = cpu_map_create(count, err);
    for (int i = 0; cpus && i < placement->slot_count; i++) {
        const struct slot *slot = &placement->slots[i];
        if (slot->task != task)
            continue;
        memcpy(&cpus->cpus[cpus->count], &placement->cpus->cpus[slot->first_cpu],
               (size_t)slot->cpu_count * sizeof(struct cpu));
        cpus->count += slot->cpu_count;
    }
    return cpus;
}
