#include "tests/unit/unit.h"

#include "common/util/array.h"
#include "model/interference/shutter.h"
#include "node/config/node_config.h"

#define MS 1000000LL
#define SOME_DAY_NS 1700000000000000000LL

static void every_budget_holds_and_leaves_room_for_the_shutter(void **state)
{
    (void)state;
    const double budgets[] = {SHUTTER_MIN_BUDGET_PCT, 0.3, 1, 5, SHUTTER_MAX_BUDGET_PCT};
    for (size_t i = 0; i < ARRAY_LENGTH(budgets); i++) {
        for (int jobs = 2; jobs <= 8; jobs++) {
            struct shutter_timing timing = shutter_timing_for(budgets[i], 20 * MS, jobs);
            double paused_pct = 100.0 * (double)(timing.window_ns + timing.settle_ns) * (jobs - 1) /
                                jobs / (double)timing.slot_ns;
            assert_true(paused_pct < budgets[i] && paused_pct > budgets[i] / 2);
            assert_in_range(timing.window_ns, 10 * MS, 20 * MS);
            assert_true(2 * shutter_length_ns(&timing) < timing.slot_ns);
        }
    }
    assert_int_equal(shutter_timing_for(0.05, 20 * MS, 2).window_ns, 10 * MS);
}

static void nodes_that_start_at_different_times_shutter_together(void **state)
{
    (void)state;
    struct shutter_timing timing = shutter_timing_for(1, 20 * MS, 2);
    struct shutter previous = shutter_next(&timing, SOME_DAY_NS, 2);
    for (int i = 0; i < 1000; i++) {
        struct shutter next = shutter_next(&timing, previous.start_ns + 1, 2);
        struct shutter late = shutter_next(&timing, (previous.start_ns + next.start_ns) / 2, 2);
        assert_int_equal(late.start_ns, next.start_ns);
        assert_int_equal(late.turn, next.turn);
        assert_int_not_equal(next.turn, previous.turn);
        assert_true(next.start_ns >= previous.start_ns + shutter_length_ns(&timing));
        previous = next;
    }
}

static void shutters_meet_every_part_of_an_applications_period(void **state)
{
    (void)state;
    struct shutter_timing timing = shutter_timing_for(1, 20 * MS, 2);
    const int64_t periods_ns[] = {MS, 100 * MS, 1000 * MS, timing.slot_ns / 2, timing.slot_ns};
    for (size_t i = 0; i < ARRAY_LENGTH(periods_ns); i++) {
        int quarters[4] = {0};
        struct shutter shutter = {.start_ns = SOME_DAY_NS};
        for (int n = 0; n < 4000; n++) {
            shutter = shutter_next(&timing, shutter.start_ns + 1, 2);
            quarters[shutter.start_ns % periods_ns[i] * 4 / periods_ns[i]] += shutter.turn == 0;
        }
        for (int quarter = 0; quarter < 4; quarter++)
            assert_in_range(quarters[quarter], 380, 620);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_budget_holds_and_leaves_room_for_the_shutter),
        cmocka_unit_test(nodes_that_start_at_different_times_shutter_together),
        cmocka_unit_test(shutters_meet_every_part_of_an_applications_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
