#include "tests/unit/unit.h"

#include <limits.h>

#include "model/sched/shape_fit.h"

static long tasks_of(const struct shape *shape)
{
    return shape->tasks ? shape->tasks : shape->tasks_per_node * shape->min_nodes;
}

/* Every way to write a job that fits compact nodes of an even number of cores. */
static void what_fits_compact_nodes_fits_twice_as_many_lanes(void **state)
{
    (void)state;
    for (long cores = 2; cores <= 24; cores += 2) {
        const struct node_kind kind = {100, cores, cores / 2, 1, 0, 0};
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

    const struct node_kind kind = {4, 16, 8, 1, 0, 0};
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
    const struct node_kind kind = {8, 16, 8, 2, 0, 0};
    struct shape both = {.tasks = 32}, one = {.tasks = 32, .threads_per_core = 1};
    shape_fit(&both, LAYOUT_STRIPE, &kind, 1, NULL);
    shape_fit(&one, LAYOUT_STRIPE, &kind, 1, NULL);
    assert_int_equal(both.min_nodes, 2);
    assert_int_equal(one.min_nodes, 4);
}

static void a_job_without_a_count_keeps_each_nodes_memory(void **state)
{
    (void)state;
    struct shape bare = {2, 2, .memory_per_node_mb = 6000};
    struct shape threaded = {1, 1, .cpus_per_task = 4, .memory_per_node_mb = 6000};
    shape_double(&bare);
    shape_double(&threaded);
    assert_true(bare.min_nodes == 4 && bare.memory_per_node_mb == 6000);
    assert_true(threaded.min_nodes == 1 && threaded.memory_per_node_mb == 6000);
}

/* Whatever the width of its tasks, as long as one fits a lane. */
static void a_full_node_fits_two_or_three_lanes(void **state)
{
    (void)state;
    for (long cores = 2; cores <= 64; cores += 2) {
        const struct node_kind kind = {100, cores, cores / 2, 1, 0, 0};
        for (long width = 1; width <= cores / 2; width++) {
            struct shape full = {2, 2, .tasks_per_node = cores / width, .cpus_per_task = width};
            struct shape overfull = {1, 1, .tasks = cores + 1};
            shape_widen(&full, &kind, 1);
            shape_widen(&overfull, &kind, 1);
            assert_int_equal(shape_fit(&full, LAYOUT_STRIPE, &kind, 1, NULL), 0);
            assert_int_equal(tasks_of(&full), 2 * (cores / width));
            assert_in_range(full.min_nodes, 4, 6);
            assert_int_equal(shape_fit(&overfull, LAYOUT_STRIPE, &kind, 1, NULL), -1);
        }
    }
}

static void lanes_that_were_not_counted_are_kept_away(void **state)
{
    (void)state;
    const struct node_kind kinds[] = {{4, 6, 3, 1, 0, 0}, {4, 12, 6, 1, 0, 0}};
    struct shape shape = {2, 2, 6, .cpus_per_task = 2};
    shape_double(&shape);
    assert_int_equal(shape_fit(&shape, LAYOUT_STRIPE, kinds, 2, NULL), 0);
    assert_int_equal(shape.min_cpus_per_node, 4);
}

static void nodes_that_the_gpus_need_keep_their_memory(void **state)
{
    (void)state;
    const struct node_kind kind = {6, 4, 2, 1, 4000, 4};
    struct shape shape = {.tasks = 2, .gpus = 8, .memory_per_node_mb = 1000};
    assert_int_equal(shape_fit(&shape, LAYOUT_STRIPE, &kind, 1, NULL), 0);
    assert_true(shape.min_nodes == 2 && shape.memory_per_node_mb == 1000);
    shape = (struct shape){.tasks = 8, .memory_per_cpu_mb = 2000};
    assert_int_equal(shape_nodes_beyond_cpus(&shape, &kind, 1), 4);
    shape.memory_per_cpu_mb = 1000;
    assert_int_equal(shape_nodes_beyond_cpus(&shape, &kind, 1), 0);
}

static void gpus_must_divide_over_the_lanes(void **state)
{
    (void)state;
    const struct shape even = {1, 1, 4, .gpus = 2}, odd = {1, 1, 4, .gpus = 3},
                       one = {1, 1, 4, .gpus = 1};
    struct shape shape = even;
    shape_double(&shape);
    assert_int_equal(shape_check_gpus(&even, &shape, NULL), 0);
    shape = odd;
    shape_double(&shape);
    assert_int_equal(shape_check_gpus(&odd, &shape, NULL), -1);
    shape = one;
    shape_double(&shape);
    assert_int_equal(shape.min_nodes, 1);
}

static void a_shape_round_trips_through_text(void **state)
{
    (void)state;
    struct shape shape = {2, 3, 32, 16, 8, .min_cpus_per_node = 16, .memory_per_node_mb = 9000};
    char text[JOB_STATE_SHAPE_BYTES];
    shape_format(&shape, text);
    assert_string_equal(text, "2+3+32+16+8+16+9000");
    assert_true(shape_parse("1+0+4+2+1+5+6;later=1", &shape));
    shape_format(&shape, text);
    assert_string_equal(text, "1+0+4+2+1+5+6");
    const char *const invalid[] = {"",
                                   "1+1+4",
                                   "2+1+0+0+0+0+0",
                                   "1+1+-4+0+0+0+0",
                                   "1+1+4+70000+0+0+0",
                                   "1+1+4+0+0+0+99999999999999999999"};
    for (size_t i = 0; i < sizeof invalid / sizeof invalid[0]; i++)
        assert_false(shape_parse(invalid[i], &shape));
}

static bool suits_both_layouts(struct shape shape)
{
    const struct node_kind kind = {8, 16, 8, 1, 0, 0};
    shape_double(&shape);
    return shape_fit(&shape, LAYOUT_STRIPE, &kind, 1, NULL) == 0 &&
           shape_suits_both_layouts(&shape, &kind, 1);
}

static void only_a_job_that_fills_its_nodes_suits_both_layouts(void **state)
{
    (void)state;
    assert_true(suits_both_layouts((struct shape){.tasks = 32}));
    assert_true(suits_both_layouts((struct shape){2, 2, .tasks_per_node = 14}));
    assert_false(suits_both_layouts((struct shape){.tasks = 8}));
    assert_false(suits_both_layouts((struct shape){.tasks = 24}));
    assert_false(suits_both_layouts((struct shape){2, 2, .tasks = 16}));
    assert_false(suits_both_layouts((struct shape){2, 3, .tasks = 32}));
    assert_false(suits_both_layouts((struct shape){.min_nodes = 2, .max_nodes = 2}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_fits_compact_nodes_fits_twice_as_many_lanes),
        cmocka_unit_test(a_task_keeps_its_memory),
        cmocka_unit_test(threads_count_as_the_job_uses_them),
        cmocka_unit_test(a_job_without_a_count_keeps_each_nodes_memory),
        cmocka_unit_test(a_full_node_fits_two_or_three_lanes),
        cmocka_unit_test(lanes_that_were_not_counted_are_kept_away),
        cmocka_unit_test(nodes_that_the_gpus_need_keep_their_memory),
        cmocka_unit_test(gpus_must_divide_over_the_lanes),
        cmocka_unit_test(a_shape_round_trips_through_text),
        cmocka_unit_test(only_a_job_that_fills_its_nodes_suits_both_layouts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
