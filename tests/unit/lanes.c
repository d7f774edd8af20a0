/* Properties of lanes and placements, over generated nodes and recorded real ones. */
#include "tests/unit/unit.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "model/affinity/placement.h"
#include "node/topo/topology.h"
#include "node/topo/topology_file.h"
#include "tests/unit/random_node.h"

enum {
    MAX_DOMAINS = 4096,
    GENERATED_NODES = 100
};

static void add_cores(const struct cpu_map *cpus, enum level level, int sign, int *cores)
{
    for (int i = 0; i < cpus->count; i++)
        cores[cpus->cpus[i].domain[level]] += sign * cpu_map_starts_domain(cpus, i, LEVEL_CORE);
}

static void check_lanes(const struct cpu_map *node)
{
    struct cpu_map *even = lane_extract(node, LEVEL_CORE, 0, NULL);
    struct cpu_map *odd = lane_extract(node, LEVEL_CORE, 1, NULL);
    assert_true(even && odd);
    assert_int_equal(even->count + odd->count, node->count);
    assert_int_equal(cpu_map_count_domains(even, LEVEL_CORE) +
                         cpu_map_count_domains(odd, LEVEL_CORE),
                     cpu_map_count_domains(node, LEVEL_CORE));
    for (int level = 0; level < LEVEL_CORE; level++) {
        int difference[MAX_DOMAINS] = {0};
        add_cores(even, level, 1, difference);
        add_cores(odd, level, -1, difference);
        for (int i = 0; i < MAX_DOMAINS; i++)
            assert_true(abs(difference[i]) <= 1);
    }
    assert_true(lane_is_held(node, even, LEVEL_CORE) && lane_is_held(node, odd, LEVEL_CORE));
    assert_false(lane_is_held(node, node, LEVEL_CORE));
    cpu_map_destroy(even);
    cpu_map_destroy(odd);
}

/* How many tasks of `cores` cores fit without any of them crossing a domain's boundary. */
static int tasks_within_domains(const struct cpu_map *lane, enum level level, int cores)
{
    int counts[MAX_DOMAINS] = {0};
    int tasks = 0;
    add_cores(lane, level, 1, counts);
    for (int i = 0; i < MAX_DOMAINS; i++)
        tasks += counts[i] / cores;
    return tasks;
}

static void check_placement(const struct cpu_map *lane, const struct task_shape *shape)
{
    struct placement *placement = placement_create(lane, shape, NULL);
    assert_non_null(placement);
    assert_int_equal(placement_task_count(placement), shape->tasks);
    bool taken[MAX_DOMAINS] = {0};
    int inside[LEVEL_COUNT] = {0};
    int previous_core = -1;
    for (int task = 0; task < shape->tasks; task++) {
        struct cpu_map *cpus = placement_task_cpus(placement, task, NULL);
        assert_non_null(cpus);
        assert_true(placement_capacity(cpus, shape->meaning) >= shape->cpus_per_task);
        if (shape->meaning == CPU_IS_FIRST_THREAD)
            assert_int_equal(cpus->count, shape->cpus_per_task);
        for (int i = 0; i < cpus->count; i++) {
            assert_false(taken[cpus->cpus[i].os_index]);
            taken[cpus->cpus[i].os_index] = true;
        }
        assert_true(cpus->cpus[0].domain[LEVEL_CORE] >= previous_core);
        previous_core = cpus->cpus[0].domain[LEVEL_CORE];
        for (int level = 0; level < LEVEL_CORE; level++)
            inside[level] += cpu_map_count_domains(cpus, level) == 1;
        cpu_map_destroy(cpus);
    }
    for (int level = 0; shape->meaning != CPU_IS_THREAD && level < LEVEL_CORE; level++)
        assert_int_equal(inside[level], MIN(shape->tasks, tasks_within_domains(
                                                              lane, level, shape->cpus_per_task)));
    placement_destroy(placement);
}

static void check_node(const struct cpu_map *node)
{
    check_lanes(node);
    for (int round = 0; round < 12; round++) {
        struct cpu_map *lane = lane_extract(node, LEVEL_CORE, random_between(0, 1), NULL);
        assert_non_null(lane);
        struct task_shape shape = {.meaning = random_between(CPU_IS_THREAD, CPU_IS_FIRST_THREAD)};
        int capacity = placement_capacity(lane, shape.meaning);
        shape.cpus_per_task = random_between(1, MIN(capacity, 6));
        shape.tasks = random_between(1, capacity / shape.cpus_per_task);
        check_placement(lane, &shape);
        shape.tasks = capacity / shape.cpus_per_task + 1;
        assert_null(placement_create(lane, &shape, NULL));
        cpu_map_destroy(lane);
    }
}

static void check_node_and_part(struct cpu_map *node)
{
    check_node(node);
    struct cpu_map *part = cpu_map_filter(node, keep_most, NULL, NULL);
    assert_non_null(part);
    if (cpu_map_count_domains(part, LEVEL_CORE) >= LANE_COUNT)
        check_node(part);
    cpu_map_destroy(part);
    cpu_map_destroy(node);
}

static void generated_nodes_get_balanced_lanes_and_disjoint_tasks(void **state)
{
    (void)state;
    for (int i = 0; i < GENERATED_NODES; i++)
        check_node_and_part(random_node());
}

static void real_nodes_get_balanced_lanes_and_disjoint_tasks(void **state)
{
    (void)state;
    char pattern[PATH_MAX];
    const char *data = getenv("SHARED_DATA");
    const char *source = getenv("TEST_SRCDIR");
    snprintf(pattern, sizeof pattern, "%s%s/topologies/*.xml",
             data     ? data
             : source ? source
                      : ".",
             data ? "" : "/../shared/data");
    glob_t files;
    if (glob(pattern, 0, NULL, &files) != 0) {
        print_message("no recorded topologies match %s\n", pattern);
        skip();
    }
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct cpu_map *node = topology_file_load(files.gl_pathv[i], NULL);
        assert_non_null(node);
        check_node_and_part(node);
    }
    globfree(&files);
}

static void a_few_tasks_spread_evenly_over_every_level(void **state)
{
    (void)state;
    struct cpu_map *node = topology_read_synthetic("package:2 numa:2 l3:3 core:8 pu:2", NULL);
    assert_non_null(node);
    struct cpu_map *lane = lane_extract(node, LEVEL_CORE, 1, NULL);
    for (int tasks = 1; tasks <= 96; tasks++) {
        struct placement *placement =
            placement_create(lane, &(struct task_shape){.tasks = tasks, .cpus_per_task = 1}, NULL);
        int counts[LEVEL_COUNT][96] = {0};
        for (int task = 0; task < tasks; task++) {
            struct cpu_map *cpus = placement_task_cpus(placement, task, NULL);
            assert_non_null(cpus);
            assert_int_equal(cpus->count, tasks <= 48 ? 2 : 1);
            for (int level = 0; level < LEVEL_CORE; level++)
                counts[level][cpus->cpus[0].domain[level]]++;
            cpu_map_destroy(cpus);
        }
        for (int level = 0; level < LEVEL_CORE; level++) {
            int domains = cpu_map_count_domains(node, level);
            for (int i = 0; i < domains; i++)
                assert_in_range(counts[level][i], tasks / domains, (tasks + domains - 1) / domains);
        }
        placement_destroy(placement);
    }
    cpu_map_destroy(lane);
    cpu_map_destroy(node);
}

static void a_node_may_have_over_1024_cpus(void **state)
{
    (void)state;
    struct cpu_map *node = topology_read_synthetic("package:16 numa:1 l3:1 core:22 pu:4", NULL);
    assert_non_null(node);
    assert_int_equal(node->count, 1408);
    check_node(node);
    cpu_map_destroy(node);
}

static void isolation_takes_numa_nodes_or_else_caches(void **state)
{
    (void)state;
    const char *nodes[] = {"package:2 numa:1 l3:2 core:2 pu:1", "numa:1 l3:2 core:4 pu:1"};
    for (size_t i = 0; i < ARRAY_LENGTH(nodes); i++) {
        struct cpu_map *node = topology_read_synthetic(nodes[i], NULL);
        enum level unit = LEVEL_CORE;
        assert_int_equal(lane_choose_unit(node, true, &unit, NULL), 0);
        assert_int_equal(unit, i == 0 ? LEVEL_NUMA : LEVEL_CACHE);
        struct cpu_map *lane = lane_extract(node, unit, 1, NULL);
        assert_non_null(lane);
        assert_true(lane->count == 4 && lane->cpus[0].os_index == 4);
        cpu_map_destroy(lane);
        cpu_map_destroy(node);
    }
    struct cpu_map *node = topology_read_synthetic("numa:1 l3:1 core:8 pu:1", NULL);
    enum level unit;
    struct errmsg err;
    assert_int_equal(lane_choose_unit(node, true, &unit, &err), -1);
    assert_contains(err.text, "cannot be split");
    cpu_map_destroy(node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_nodes_get_balanced_lanes_and_disjoint_tasks),
        cmocka_unit_test(real_nodes_get_balanced_lanes_and_disjoint_tasks),
        cmocka_unit_test(a_few_tasks_spread_evenly_over_every_level),
        cmocka_unit_test(a_node_may_have_over_1024_cpus),
        cmocka_unit_test(isolation_takes_numa_nodes_or_else_caches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
