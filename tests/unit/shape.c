#include "tests/unit/unit.h"

#include <limits.h>

#include "model/sched/shape.h"

static long tasks_of(const struct shape *shape)
{
    return shape->tasks ? shape->tasks : shape->tasks_per_node * shape->min_nodes;
}

/* Every way to write a job that fits compact nodes of an even number of cores. */
static void what_fits_compact_nodes_fits_twice_as_many_lanes(void **state)
{
    (void)state;
    for (long cores = 2; cores <= 24; cores += 2) {
        const struct node_kind kind = {100, cores, cores / 2, 1};
        for (long width = 1; width <= cores / 2; width++) {
            for (long each = 2; each <= cores / 2 / width * 2; each++) {
                for (long nodes = 1; nodes <= 3; nodes++) {
                    struct shape ways[] = {
                        {.tasks = nodes * each},
                        {.tasks = nodes * each, .min_nodes = nodes, .max_nodes = nodes},
                        {.tasks_per_node = each, .min_nodes = nodes, .max_nodes = nodes},
                        {.tasks = nodes * each, .tasks_per_node = each}};
                    for (struct shape *shape = ways; shape < ways + 4; shape++) {
                        shape->cpus_per_task = width;
                        shape_double(shape);
                        assert_int_equal(shape_fit(shape, LAYOUT_STRIPE, &kind, 1, NULL), 0);
                        assert_int_equal(tasks_of(shape), nodes * each);
                        assert_in_range(shape->min_nodes, 1, 2 * nodes);
                        assert_true(shape->min_nodes * (cores / 2 / width) >= nodes * each);
                        assert_int_equal(shape_size(shape, &kind, 1), nodes * each * width);
                    }
                }
            }
        }
    }
}

static void a_task_keeps_its_memory(void **state)
{
    (void)state;
    struct shape odd = {.min_nodes = 1, .tasks = 5, .memory_per_node_mb = 5000};
    shape_double(&odd);
    assert_int_equal(odd.memory_per_node_mb, 3000);

    const struct node_kind kind = {4, 16, 8, 1};
    struct shape unplaced = {.tasks = 32, .memory_per_node_mb = 16000};
    assert_int_equal(shape_fit(&unplaced, LAYOUT_STRIPE, &kind, 1, NULL), 0);
    assert_int_equal(unplaced.memory_per_node_mb, 8000);

    struct shape huge = {.min_nodes = 1, .tasks = 4, .memory_per_node_mb = LONG_MAX - 1};
    shape_double(&huge);
    assert_int_equal(huge.memory_per_node_mb, LONG_MAX / 2);
}

static void threads_count_as_the_job_uses_them(void **state)
{
    (void)state;
    const struct node_kind kind = {8, 16, 8, 2};
    struct shape both = {.tasks = 32}, one = {.tasks = 32, .threads_per_core = 1};
    shape_fit(&both, LAYOUT_STRIPE, &kind, 1, NULL);
    shape_fit(&one, LAYOUT_STRIPE, &kind, 1, NULL);
    assert_int_equal(both.min_nodes, 2);
    assert_int_equal(one.min_nodes, 4);
}

static void a_step_is_doubled_only_if_it_has_to_be(void **state)
{
    (void)state;
    struct shape fits = {.min_nodes = 2, .max_nodes = 2, .tasks = 16};
    struct shape compact = {.min_nodes = 2, .max_nodes = 2, .tasks = 32};
    struct shape hopeless = {.min_nodes = 4, .max_nodes = 4, .tasks = 64};
    assert_false(shape_double_step(&fits, 4, 8));
    assert_false(shape_double_step(&hopeless, 4, 8));
    assert_true(shape_double_step(&compact, 4, 8));
    assert_int_equal(compact.min_nodes, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_fits_compact_nodes_fits_twice_as_many_lanes),
        cmocka_unit_test(a_task_keeps_its_memory),
        cmocka_unit_test(threads_count_as_the_job_uses_them),
        cmocka_unit_test(a_step_is_doubled_only_if_it_has_to_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
