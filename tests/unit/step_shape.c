#include "tests/unit/unit.h"

#include "common/util/array.h"
#include "model/sched/step_shape.h"

#define CORES 12

static void check_step(const struct step_request *step, const struct written_job *job,
                       const struct job_lanes *lanes)
{
    long nodes = step->shape.min_nodes ? step->shape.min_nodes : job->nodes;
    long tasks = step_task_count(step, job), width = MAX(step->shape.cpus_per_task, 1);
    long on_a_node = howmany(tasks, MIN(nodes, tasks));
    if (on_a_node * width > CORES)
        return;
    struct shape shape = step_on_lanes(step, job, lanes);
    long on_a_lane = howmany(tasks, shape.min_nodes);
    assert_int_equal(shape.tasks, tasks);
    assert_in_range(shape.min_nodes, 1, MIN(tasks, lanes->nodes));
    assert_true(shape.memory_per_node_mb * on_a_node >= step->shape.memory_per_node_mb * on_a_lane);
    assert_int_equal(step_check(&shape, job, lanes, NULL) == 0, on_a_lane * width <= CORES / 2);
    if (CORES / 2 % width == 0)
        assert_true(on_a_lane * width <= CORES / 2);
}

/* Every step that fits the job as written. */
static void a_step_keeps_its_tasks_and_their_memory(void **state)
{
    (void)state;
    for (long nodes = 1; nodes <= 3; nodes++) {
        const struct shape written = {nodes, nodes, .whole_nodes = true};
        const struct written_job job = written_job_of(&written, 2 * nodes, CORES, 1);
        const struct job_lanes lanes = {2 * nodes, CORES / 2, CORES / 2, 0, false};
        for (long named = 0; named <= nodes; named++)
            for (long width = 0; width <= CORES; width++)
                for (long count = 0; count <= nodes * CORES; count++)
                    for (int way = 0; way < 4; way++) {
                        struct step_request step = {
                            .shape = {named, named, .cpus_per_task = width,
                                      .memory_per_node_mb = way / 2 * 7000L}};
                        *(way % 2 ? &step.shape.tasks : &step.shape.tasks_per_node) = count;
                        check_step(&step, &job, &lanes);
                    }
    }
}

static void tasks_are_counted_as_srun_does_on_the_written_nodes(void **state)
{
    (void)state;
    const struct written_job job = {
        .nodes = 2, .cpus_per_node = 8, .tasks_per_node = 8, .threads = 1};
    const struct written_job uncounted = {.nodes = 2, .cpus_per_node = 8, .threads = 1};
    struct step_request one_node = {.shape = {.min_nodes = 1}, .job_tasks = 16};
    assert_int_equal(step_task_count(&one_node, &job), 16);
    one_node.per_node_wins = true;
    assert_int_equal(step_task_count(&one_node, &job), 8);
    assert_int_equal(step_task_count(&(struct step_request){0}, &uncounted), 2);
    assert_int_equal(step_task_count(&(struct step_request){.shape.cpus_per_task = 4}, &uncounted),
                     4);
}

static void a_step_written_for_the_lanes_is_left_alone(void **state)
{
    (void)state;
    const struct written_job job = {.nodes = 2, .cpus_per_node = 16, .threads = 1};
    const struct step_request step = {.shape = {4, 4, .tasks_per_node = 8}};
    struct shape shape = step_on_lanes(&step, &job, &(struct job_lanes){4, 8, 8, 0, false});
    assert_true(shape.min_nodes == 4 && shape.tasks == 32);
}

static void a_task_of_an_odd_width_may_take_whole_cores(void **state)
{
    (void)state;
    const struct written_job job = {.nodes = 1, .cpus_per_node = 12, .threads = 2};
    const struct shape shape = {2, 2, 3, .cpus_per_task = 3};
    assert_int_equal(step_check(&shape, &job, &(struct job_lanes){2, 6, 6, 0, false}, NULL), 0);
    assert_int_equal(step_check(&shape, &job, &(struct job_lanes){2, 6, 6, 0, true}, NULL), -1);
}

static void three_lanes_can_stand_for_one_node(void **state)
{
    (void)state;
    assert_int_equal(
        written_job_of(&(struct shape){.tasks = 5, .cpus_per_task = 3}, 3, 16, 2).nodes, 1);
    assert_int_equal(
        written_job_of(&(struct shape){.tasks = 6, .cpus_per_task = 3}, 3, 16, 2).nodes, 2);
}

static void mpirun_has_the_slots_that_it_would_have_had(void **state)
{
    (void)state;
    const struct written_job job = {.nodes = 3, .cpus_per_node = 14, .threads = 1};
    for (long width = 1; width <= 14; width++) {
        long slots = 0;
        for (long node = 0; node < 6; node++)
            slots += written_job_slots(&job, width, 6, node);
        assert_int_equal(slots, 3 * (14 / width));
    }
}

static void a_written_job_round_trips_through_text(void **state)
{
    (void)state;
    struct written_job job = {2, 16, 8, 9000, 2, 1}, read;
    char text[WRITTEN_JOB_BYTES];
    written_job_format(&job, text);
    assert_string_equal(text, "2+16+8+9000+2+1");
    assert_true(written_job_parse(text, &read));
    assert_memory_equal(&job, &read, sizeof job);
    assert_false(written_job_parse("0+16+8+9000+2+1", &read));
    assert_false(written_job_parse("2+16+8+9000+0+1", &read));
    assert_false(written_job_parse(NULL, &read));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_keeps_its_tasks_and_their_memory),
        cmocka_unit_test(tasks_are_counted_as_srun_does_on_the_written_nodes),
        cmocka_unit_test(a_step_written_for_the_lanes_is_left_alone),
        cmocka_unit_test(a_task_of_an_odd_width_may_take_whole_cores),
        cmocka_unit_test(three_lanes_can_stand_for_one_node),
        cmocka_unit_test(mpirun_has_the_slots_that_it_would_have_had),
        cmocka_unit_test(a_written_job_round_trips_through_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
