/* The sleep policy, on generated waits. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "common/util/array.h"
#include "model/power/sleep_policy.h"

#define US INT64_C(1000)

struct sleep_result {
    double idle;  /* the part of the waiting that was slept */
    double delay; /* the part of the run that was added */
};

/* Waits last from `least_ns` to `most_ns`, and waking takes `waking_ns`. */
static struct sleep_result sleep_through(int64_t phase_ns, int64_t least_ns, int64_t most_ns,
                                         int64_t waking_ns, bool woken)
{
    unsigned short dice[3] = {1, 2, 3};
    struct sleep_budget budget = {.budget_pct = 1};
    struct sleep_history history = {0};
    int64_t run_ns = 0, waiting_ns = 0, late_ns = 0;
    for (int step = 0; step < 4000; step++) {
        int64_t due_ns = least_ns + nrand48(dice) % (most_ns - least_ns), last_ns = 0;
        struct sleep_wait wait = {.run_ns = run_ns += phase_ns,
                                  .outlook = sleep_history_outlook(&history)};
        while (wait.waited_ns < due_ns) {
            int64_t sleep_ns = sleep_length_ns(&budget, &wait);
            last_ns = sleep_ns
                          ? MIN(sleep_ns, woken ? due_ns - wait.waited_ns : sleep_ns) + waking_ns
                          : 0;
            if (sleep_ns)
                sleep_budget_record(&budget, sleep_ns, last_ns);
            wait.quiet_ns = wait.waited_ns += last_ns + 2 * US;
        }
        sleep_budget_end_wait(&budget, wait.waited_ns);
        budget.late_ns += woken ? MIN(wait.waited_ns - due_ns, last_ns) : last_ns / 2;
        sleep_history_add(&history, wait.waited_ns, woken);
        run_ns += wait.waited_ns;
        waiting_ns += wait.waited_ns;
        late_ns += wait.waited_ns - due_ns;
    }
    return (struct sleep_result){(double)budget.slept_ns / (double)waiting_ns,
                                 (double)late_ns / (double)run_ns};
}

static void regular_and_irregular_waits_are_slept_within_the_budget(void **state)
{
    (void)state;
    struct sleep_result regular = sleep_through(3000 * US, 1400 * US, 1600 * US, 10 * US, false);
    assert_true(regular.idle > 0.8 && regular.delay < 0.01);
    struct sleep_result irregular = sleep_through(3000 * US, 0, 5000 * US, 10 * US, false);
    assert_true(irregular.idle > 0.7 && irregular.delay < 0.01);
}

static void a_rank_that_is_woken_in_time_sleeps_through_nearly_all(void **state)
{
    (void)state;
    struct sleep_result sleep_result = sleep_through(3000 * US, 0, 3000 * US, 10 * US, true);
    assert_true(sleep_result.idle > 0.95 && sleep_result.delay < 0.005);
    assert_true(sleep_through(500 * US, 0, 1000 * US, 100 * US, true).delay < 0.01);
}

static void a_balanced_program_loses_under_half_the_budget(void **state)
{
    (void)state;
    assert_true(sleep_through(3000 * US, 0, 400 * US, 30 * US, false).delay < 0.005);
    assert_true(sleep_through(100 * US, 0, 50 * US, 30 * US, false).idle < 0.02);
}

static void a_core_that_wakes_slowly_sleeps_less_rather_than_late(void **state)
{
    (void)state;
    assert_true(sleep_through(1000 * US, 0, 1000 * US, 500 * US, false).delay < 0.013);
}

static void the_whole_jobs_delay_counts_and_each_stage_of_a_collective_takes_a_share(void **state)
{
    (void)state;
    struct sleep_wait wait = {.run_ns = 1000000 * US, .waited_ns = 500 * US, .quiet_ns = 500 * US};
    struct sleep_budget budget = {
        .budget_pct = 1, .waited_ns = wait.run_ns / 2, .late_ns = 2000 * US};
    assert_true(sleep_length_ns(&budget, &wait) > 0);
    budget.stages = 10;
    assert_int_equal(sleep_length_ns(&budget, &wait), 0);
    budget.stages = 0;
    budget.job_late_ns = wait.run_ns / 100;
    assert_int_equal(sleep_length_ns(&budget, &wait), 0);
}

static void a_rank_that_seldom_waits_is_not_shut_out_by_one_that_often_does(void **state)
{
    (void)state;
    struct sleep_wait wait = {.run_ns = 1000000 * US, .waited_ns = 500 * US, .quiet_ns = 500 * US};
    struct sleep_budget budget = {.budget_pct = 1, .job_late_ns = 3000 * US};
    assert_int_equal(sleep_length_ns(&budget, &wait), 0);
    budget.node_waited_ns = wait.run_ns / 3;
    assert_true(sleep_length_ns(&budget, &wait) > 0);
}

static void moving_data_keeps_the_rank_awake(void **state)
{
    (void)state;
    struct sleep_budget budget = {.budget_pct = 1};
    struct sleep_wait wait = {
        .waited_ns = 5000 * US, .quiet_ns = US, .outlook.least_ns = 9000 * US};
    assert_int_equal(sleep_length_ns(&budget, &wait), 0);
    wait.quiet_ns = wait.waited_ns;
    assert_true(sleep_length_ns(&budget, &wait) > 100 * US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regular_and_irregular_waits_are_slept_within_the_budget),
        cmocka_unit_test(a_rank_that_is_woken_in_time_sleeps_through_nearly_all),
        cmocka_unit_test(a_balanced_program_loses_under_half_the_budget),
        cmocka_unit_test(a_core_that_wakes_slowly_sleeps_less_rather_than_late),
        cmocka_unit_test(the_whole_jobs_delay_counts_and_each_stage_of_a_collective_takes_a_share),
        cmocka_unit_test(a_rank_that_seldom_waits_is_not_shut_out_by_one_that_often_does),
        cmocka_unit_test(moving_data_keeps_the_rank_awake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
