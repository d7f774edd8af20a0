/* What a task gets, given what Slurm gave its job and step. Except on generated nodes, there are
 * two NUMA nodes of four cores; core N has CPUs 2N and 2N+1. */
#include "tests/unit/unit.h"

#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/array.h"
#include "model/affinity/binding.h"
#include "model/affinity/lanes.h"
#include "node/topo/cpuset.h"
#include "node/topo/memory.h"
#include "node/topo/topology.h"
#include "tests/unit/random_node.h"

#define ALL "0-15"
#define GENERATED_NODES 100

static struct cpu_map *node;
static const int *packages; /* for the next plan() */
static int widest;

static struct cpu_map *part(const char *list)
{
    hwloc_bitmap_t cpus = cpuset_parse(list, NULL);
    struct cpu_map *selected = cpuset_select(node, cpus, NULL);
    hwloc_bitmap_free(cpus);
    return selected;
}

/* "CPUS MEMORY" for each task, or the error. */
static const char *plan(const char *job, const char *step, struct job_options options, int tasks,
                        int cpus_per_task)
{
    static struct errmsg text;
    struct cpu_map *job_cpus = part(job), *usable = part(step);
    struct task_shape shape = {
        .tasks = tasks, .cpus_per_task = cpus_per_task, .most_cpus_per_task = widest};
    struct binding binding;
    text.text[0] = '\0';
    for (int task = tasks ? 0 : WHOLE_LANE; task < tasks; task++) {
        if (binding_plan(&(struct node_allocation){node, job_cpus, usable, packages}, &options,
                         &shape, task, &binding, &text) < 0)
            break;
        char memory[64];
        char *list = cpuset_list_map(binding.cpus, NULL);
        memory_policy_describe(&binding.memory, memory, sizeof memory);
        error_format(&text, "%s%s%s %s%s", text.text, task > 0 ? "; " : "", list, memory,
                     binding.off_lane ? " off lane" : "");
        free(list);
        cpu_map_destroy(binding.cpus);
    }
    cpu_map_destroy(job_cpus);
    cpu_map_destroy(usable);
    return text.text;
}

static const struct job_options spread = {.spread = true};
static const struct job_options lane_1 = {.stripe = true, .lane_chosen = true, .lane = 1};

static void a_whole_node_is_split_and_a_lane_is_not(void **state)
{
    (void)state;
    const char *odd = "2-3,6-7,10-11,14-15";
    assert_string_equal(plan(ALL, ALL, lane_1, 2, 1), "2-3 prefer:0; 10-11 prefer:1");
    assert_string_equal(plan(odd, odd, lane_1, 2, 4), "2-3,6-7 prefer:0; 10-11,14-15 prefer:1");
    assert_string_equal(plan(ALL, ALL, spread, 0, 1), "0-1,4-5,8-9,12-13 local");
}

static void half_of_each_socket_from_stock_cons_tres_is_a_lane(void **state)
{
    (void)state;
    const char *halves = "4-7,12-15";
    const struct job_options stripe = {.stripe = true};
    assert_string_equal(plan(halves, halves, stripe, 0, 1), "4-7,12-15 local");
    assert_string_equal(plan(halves, halves, stripe, 2, 4), "4-7 prefer:0; 12-15 prefer:1");
    assert_string_equal(plan(halves, halves, lane_1, 0, 1), "6-7,14-15 local");
}

static void tasks_with_devices_keep_their_package(void **state)
{
    (void)state;
    packages = (const int[]){1, 0, 1, 0};
    assert_string_equal(plan(ALL, ALL, spread, 4, 1),
                        "8-9 prefer:1; 0-1 prefer:0; 12-13 prefer:1; 4-5 prefer:0");
    packages = (const int[]){1, 1, 1};
    assert_string_equal(plan(ALL, ALL, spread, 3, 2),
                        "8-9 prefer:1 off lane; 10-11 prefer:1 off lane; 12-13 prefer:1 off lane");
    packages = NULL;
}

static void tasks_get_their_share_as_far_as_the_lane_goes(void **state)
{
    (void)state;
    widest = 16;
    assert_string_equal(plan(ALL, ALL, spread, 2, 1), "0-1,4-5 prefer:0; 8-9,12-13 prefer:1");
    widest = 2;
    assert_string_equal(plan(ALL, ALL, spread, 2, 1), "0-1 prefer:0; 8-9 prefer:1");
    widest = 0;
}

static void a_small_cpuset_still_gives_disjoint_shares(void **state)
{
    (void)state;
    assert_string_equal(plan(ALL, "0-3", spread, 3, 1),
                        "0 prefer:0 off lane; 1 prefer:0 off lane; 2 prefer:0 off lane");
    assert_string_equal(plan(ALL, "0,2,4,6,8,10,12,14", spread, 2, 2),
                        "0,4 prefer:0; 8,12 prefer:1");
    assert_string_equal(plan("0-3", "0-3", spread, 2, 2),
                        "0-1 prefer:0 off lane; 2-3 prefer:0 off lane");
}

static void too_many_tasks_for_a_lane_are_refused(void **state)
{
    (void)state;
    assert_string_equal(plan(ALL, ALL, spread, 5, 2),
                        "5 tasks of 2 CPUs cannot fit a lane of 4 "
                        "cores (8 CPUs); use more nodes or fewer tasks");
}

static void memory_is_strict_or_unbound_on_request(void **state)
{
    (void)state;
    struct job_options options = {.spread = true, .isolate = true, .memory = MEMORY_STRICT};
    assert_string_equal(plan(ALL, ALL, options, 1, 8), "0-7 strict:0");
    options.memory = MEMORY_UNBOUND;
    assert_string_equal(plan(ALL, ALL, options, 1, 8), "0-7 default");
}

static void an_isolated_socket_is_a_lane_though_its_numa_nodes_are_neighbours(void **state)
{
    (void)state;
    struct job_options isolated = {.stripe = true, .isolate = true};
    cpu_map_destroy(node);
    node = topology_read_synthetic("package:2 numa:2 l3:1 core:2 pu:2", NULL);
    assert_string_equal(plan("8-15", "8-15", isolated, 2, 4), "8-11 prefer:2; 12-15 prefer:3");
    assert_string_equal(plan(ALL, ALL, isolated, 2, 4), "0-3 prefer:0; 8-11 prefer:2");
}

static void a_protected_job_gets_the_fast_tier_and_its_partner_the_slow(void **state)
{
    (void)state;
    struct job_options protected = {.stripe = true, .protect_pct = 5};
    for (int i = 0; i < node->count; i++)
        node->cpus[i].slow_memory_node = 2;
    assert_string_equal(plan(ALL, ALL, protected, 1, 1), "0-1 prefer:0,1");
    assert_string_equal(plan(ALL, ALL, lane_1, 1, 1), "2-3 prefer:0,2");
    for (int i = 0; i < node->count; i++) {
        node->cpus[i].slow_memory_node = NO_MEMORY_NODE;
        node->cpus[i].fast_memory_node = 4 + node->cpus[i].memory_node;
    }
    assert_string_equal(plan(ALL, ALL, protected, 2, 1), "0-1 prefer:4; 8-9 prefer:5");
    assert_string_equal(plan(ALL, ALL, lane_1, 1, 1), "2-3 prefer:0");
}

static bool is_subset(const struct cpu_map *cpus, const struct cpu_map *of)
{
    struct cpu_map *both = cpu_map_intersect(cpus, of, NULL);
    assert_non_null(both);
    bool all = both->count == cpus->count;
    cpu_map_destroy(both);
    return all;
}

static void check_strict_memory(const struct binding *binding)
{
    struct memory_policy expected = {0};
    for (int i = 0; i < binding->cpus->count; i++)
        expected.nodes[binding->cpus->cpus[i].memory_node] = true;
    assert_int_equal(binding->memory.mode, POLICY_STRICT);
    assert_memory_equal(binding->memory.nodes, expected.nodes, sizeof expected.nodes);
}

/* Plans each task of a random step by itself, as slurmstepd does. Returns whether the step had to
 * leave its lane. */
static bool check_step(const struct node_allocation *allocation, const struct cpu_map *lane,
                       const struct job_options *options)
{
    int most_cpus = MIN(lane->count, allocation->usable->count);
    struct task_shape shape = {.cpus_per_task = random_between(1, MIN(most_cpus, 4))};
    shape.tasks = random_between(1, most_cpus / shape.cpus_per_task);
    struct cpu_map *usable_lane = cpu_map_intersect(lane, allocation->usable, NULL);
    assert_non_null(usable_lane);
    bool off_lane = shape.tasks * shape.cpus_per_task > usable_lane->count;

    bool taken[MAX_CPUS] = {0};
    for (int task = 0; task < shape.tasks; task++) {
        struct binding binding;
        assert_int_equal(binding_plan(allocation, options, &shape, task, &binding, NULL), 0);
        assert_int_equal(binding.lane, options->lane);
        assert_int_equal(binding.off_lane, off_lane);
        assert_true(binding.cpus->count >= shape.cpus_per_task);
        assert_true(is_subset(binding.cpus, off_lane ? allocation->usable : usable_lane));
        for (int i = 0; i < binding.cpus->count; i++) {
            assert_false(taken[binding.cpus->cpus[i].os_index]);
            taken[binding.cpus->cpus[i].os_index] = true;
        }
        check_strict_memory(&binding);
        cpu_map_destroy(binding.cpus);
    }
    cpu_map_destroy(usable_lane);
    return off_lane;
}

static void tasks_on_generated_nodes_get_disjoint_cpus_and_local_memory(void **state)
{
    (void)state;
    int steps_off_lane = 0;
    for (int i = 0; i < GENERATED_NODES; i++) {
        struct cpu_map *whole = random_node();
        struct job_options options = lane_1;
        options.lane = random_between(0, 1);
        options.memory = MEMORY_STRICT;
        struct cpu_map *lane = lane_extract(whole, LEVEL_CORE, options.lane, NULL);
        assert_non_null(lane);
        /* The controller allocates the whole node or one lane. A step may get only part of that. */
        const struct cpu_map *job = random_between(0, 1) ? whole : lane;
        assert_false(check_step(&(struct node_allocation){whole, job, job, NULL}, lane, &options));
        struct cpu_map *usable = cpu_map_filter(job, keep_most, NULL, NULL);
        assert_non_null(usable);
        if (usable->count > 0)
            steps_off_lane +=
                check_step(&(struct node_allocation){whole, job, usable, NULL}, lane, &options);
        cpu_map_destroy(usable);
        cpu_map_destroy(lane);
        cpu_map_destroy(whole);
    }
    assert_true(steps_off_lane > 0);
}

static int create_node(void **state)
{
    (void)state;
    node = topology_read_synthetic("package:2 numa:1 l3:1 core:4 pu:2", NULL);
    return node ? 0 : -1;
}

static int destroy_node(void **state)
{
    (void)state;
    cpu_map_destroy(node);
    return 0;
}

static void an_inherited_policy_is_known_despite_its_flags(void **state)
{
    (void)state;
    unsigned long first_node = 1;
    if (syscall(SYS_set_mempolicy, MPOL_BIND | MPOL_F_STATIC_NODES, &first_node, 2UL) < 0) {
        print_message("the kernel refuses to bind memory to NUMA node 0\n");
        skip();
    }
    struct memory_policy policy;
    assert_int_equal(memory_policy_get(&policy, NULL), 0);
    syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0UL);
    assert_int_equal(policy.mode, POLICY_STRICT);
}

#define ON_NODE(test) cmocka_unit_test_setup_teardown(test, create_node, destroy_node)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_NODE(a_whole_node_is_split_and_a_lane_is_not),
        ON_NODE(half_of_each_socket_from_stock_cons_tres_is_a_lane),
        ON_NODE(tasks_with_devices_keep_their_package),
        ON_NODE(tasks_get_their_share_as_far_as_the_lane_goes),
        ON_NODE(a_small_cpuset_still_gives_disjoint_shares),
        ON_NODE(too_many_tasks_for_a_lane_are_refused),
        ON_NODE(memory_is_strict_or_unbound_on_request),
        cmocka_unit_test(an_inherited_policy_is_known_despite_its_flags),
        ON_NODE(an_isolated_socket_is_a_lane_though_its_numa_nodes_are_neighbours),
        ON_NODE(a_protected_job_gets_the_fast_tier_and_its_partner_the_slow),
        cmocka_unit_test(tasks_on_generated_nodes_get_disjoint_cpus_and_local_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
