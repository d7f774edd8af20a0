#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "model/sched/lane_failures.h"

static void only_a_failure_that_the_lane_caused_is_kept(void **state)
{
    (void)state;
    struct lane_failures failures = {0};
    assert_true(lane_failures_add(&failures, 1, "ocean") &&
                lane_failures_add(&failures, 1, "broken"));
    assert_false(lane_failures_has(&failures, 2, "ocean"));
    assert_true(lane_failures_ran_as_written(&failures, 1, "ocean", false));
    assert_true(lane_failures_ran_as_written(&failures, 1, "broken", true));
    assert_false(lane_failures_ran_as_written(&failures, 1, "ocean", true));
    assert_true(lane_failures_has(&failures, 1, "ocean"));
    assert_false(lane_failures_has(&failures, 1, "broken"));
    free(failures.list.items);
}

static void one_user_cannot_push_out_another(void **state)
{
    (void)state;
    struct lane_failures failures = {0};
    char name[16];
    lane_failures_add(&failures, 1, "ocean");
    for (int i = 0; i <= LANE_FAILURES_MAX; i++) {
        snprintf(name, sizeof name, "job%d", i);
        lane_failures_add(&failures, 2, name);
    }
    assert_int_equal(failures.list.count, 1 + LANE_FAILURES_MAX_PER_USER);
    assert_true(lane_failures_has(&failures, 1, "ocean") && lane_failures_has(&failures, 2, name));
    for (uint32_t uid = 3; uid < 3 + LANE_FAILURES_MAX; uid++)
        lane_failures_add(&failures, uid, NULL);
    assert_int_equal(failures.list.count, LANE_FAILURES_MAX);
    free(failures.list.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_failure_that_the_lane_caused_is_kept),
        cmocka_unit_test(one_user_cannot_push_out_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
