#include "tests/unit/unit.h"

#include <limits.h>

#include "model/balance/lending.h"

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)

static void assert_team(struct team_facts facts, enum obstacle obstacle, int threads)
{
    int chosen;

    facts.own_cpus = 4;
    facts.other_cpus = facts.other_cpus ? facts.other_cpus : 12;
    facts.default_threads = facts.default_threads ? facts.default_threads : 4;
    facts.thread_limit = facts.thread_limit ? facts.thread_limit : INT_MAX;
    assert_int_equal(team_size_choose(&facts, &chosen), obstacle);
    assert_int_equal(chosen, threads);
}

static void a_team_is_doubled_only_if_nobody_has_chosen_or_seen_its_size(void **state)
{
    (void)state;
    assert_team((struct team_facts){0}, OBSTACLE_NONE, 8);
    assert_team((struct team_facts){.thread_limit = 8, .other_cpus = 4}, OBSTACLE_NONE, 8);
    assert_team((struct team_facts){.variable_set = true}, OBSTACLE_VARIABLE, 4);
    assert_team((struct team_facts){.count_set = true}, OBSTACLE_EXPLICIT, 4);
    assert_team((struct team_facts){.used_early = true}, OBSTACLE_EARLY, 4);
    assert_team((struct team_facts){.nested = true}, OBSTACLE_NESTED, 4);
    assert_team((struct team_facts){.thread_limit = 7}, OBSTACLE_THREAD_LIMIT, 4);
    assert_team((struct team_facts){.default_threads = 64}, OBSTACLE_ODD_DEFAULT, 64);
    assert_team((struct team_facts){.other_cpus = 3}, OBSTACLE_FEW_CPUS, 4);
}

static void every_obstacle_has_a_name_and_a_text(void **state)
{
    (void)state;
    for (enum obstacle obstacle = OBSTACLE_NONE + 1; obstacle <= OBSTACLE_NARROWED; obstacle++) {
        assert_non_null(obstacle_name(obstacle));
        assert_non_null(obstacle_text(obstacle));
    }
}

static void critical_ranks_come_first_and_then_near_ones(void **state)
{
    (void)state;
    static const struct borrower_candidate order[] = {
        {VERDICT_CRITICAL, true, false, 1},   {VERDICT_CRITICAL, false, true, 4},
        {VERDICT_UNSURE, true, true, 4},      {VERDICT_UNSURE, true, true, 1},
        {VERDICT_UNSURE, true, false, 4},     {VERDICT_UNSURE, false, true, 4},
        {VERDICT_NOT_CRITICAL, true, true, 4}};

    for (int i = 0; i < 7; i++) {
        for (int j = 0; j < 7; j++)
            assert_int_equal(candidate_is_better(&order[i], &order[j]), i < j);
    }
}

/* Offers a loan that costs 20 us in every 200 us for a second, and returns how many were made. */
static int loans_in_a_second(struct loan_budget *budget, uint64_t *now_ns, int64_t worth_ns)
{
    int loans = 0;

    for (int i = 0; i < 5000; i++, *now_ns += 200 * US) {
        if (loan_budget_allows(budget, *now_ns)) {
            loan_budget_record(budget, worth_ns, 20 * US);
            loans++;
        }
    }
    return loans;
}

static void unused_loans_almost_stop_and_resume_once_they_are_used(void **state)
{
    (void)state;
    struct loan_budget budget = {0};
    uint64_t now_ns = 5000 * MS;

    assert_int_equal(loans_in_a_second(&budget, &now_ns, 100 * US), 5000);
    assert_in_range(loans_in_a_second(&budget, &now_ns, 0), 190, 210);
    assert_in_range(loans_in_a_second(&budget, &now_ns, 0), 95, 105); /* 0.2% of the time */
    assert_in_range(loans_in_a_second(&budget, &now_ns, 100 * US), 4900, 5000);
}

static void a_loan_is_harmful_if_it_wakes_a_core_for_many_tiny_regions(void **state)
{
    (void)state;
    assert_true(loan_is_harmful(&(struct loan_usage){2, 2000 * US, 2000}));
    assert_false(loan_is_harmful(&(struct loan_usage){2, 200 * MS, 2000}));
    assert_false(loan_is_harmful(&(struct loan_usage){2, 4 * US, 4}));
    assert_false(loan_is_harmful(&(struct loan_usage){0}));
}

static void a_lender_sleeps_long_only_where_its_borrower_has_been_waking_it(void **state)
{
    (void)state;
    uint8_t streak = 0;
    int long_sleeps = 0;

    for (int wait = 0; wait < 1000; wait++) {
        long_sleeps += lending_sleep_ns(MS, streak) > 500 * US;
        streak = lending_streak_after(streak, true);
    }
    assert_in_range(long_sleeps, 950, 980);
    assert_int_equal(lending_sleep_ns(MS, lending_streak_after(streak, false)), 125 * US);
}

static void a_team_is_a_loss_only_if_it_costs_noticeably_more_than_it_saves(void **state)
{
    (void)state;
    assert_true(team_is_a_loss(team_cost_ns(10000, 0), 0, 1000 * MS));
    assert_false(team_is_a_loss(team_cost_ns(10000, 0), 200 * MS, 1000 * MS));
    assert_false(team_is_a_loss(team_cost_ns(100, 0), 0, 1000 * MS));
    assert_false(team_is_a_loss(team_cost_ns(100, 0), 0, 2 * MS));
}

static void cores_are_free_only_after_other_threads_have_long_been_quiet(void **state)
{
    (void)state;
    struct thread_activity activity = {0};

    assert_false(thread_activity_is_quiet(&activity, 0, 9 * MS));
    assert_false(thread_activity_is_busy(&activity));
    assert_true(thread_activity_is_quiet(&activity, 0, 9 * MS));
    assert_true(thread_activity_is_quiet(&activity, 100 * US, 200 * US));
    assert_false(thread_activity_is_quiet(&activity, 1 * MS, 2 * MS));
    /* A thread on another CPU, which shows only at each tick. */
    for (int tick = 0; tick < 10; tick++) {
        assert_false(thread_activity_is_quiet(&activity, 4 * MS, 100 * US));
        assert_false(thread_activity_is_quiet(&activity, 0, 3900 * US));
    }
    assert_true(thread_activity_is_busy(&activity));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_team_is_doubled_only_if_nobody_has_chosen_or_seen_its_size),
        cmocka_unit_test(every_obstacle_has_a_name_and_a_text),
        cmocka_unit_test(critical_ranks_come_first_and_then_near_ones),
        cmocka_unit_test(unused_loans_almost_stop_and_resume_once_they_are_used),
        cmocka_unit_test(a_loan_is_harmful_if_it_wakes_a_core_for_many_tiny_regions),
        cmocka_unit_test(a_lender_sleeps_long_only_where_its_borrower_has_been_waking_it),
        cmocka_unit_test(a_team_is_a_loss_only_if_it_costs_noticeably_more_than_it_saves),
        cmocka_unit_test(cores_are_free_only_after_other_threads_have_long_been_quiet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
