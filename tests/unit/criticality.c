/* Prediction and frequency policies, on generated runs whose truth is known. */
#include "tests/unit/unit.h"

#include <math.h>

#include "common/util/array.h"
#include "model/criticality/approximate.h"
#include "model/criticality/offline/simulate.h"
#include "model/criticality/offline/study.h"
#include "model/criticality/sample_worth.h"
#include "model/criticality/weights.h"

#define MS INT64_C(1000000)
#define RANKS 8
#define STEPS 1000

enum cause {
    BALANCED,
    STEADY,
    DRIFTING,
    ALTERNATING,
    FAULTS,
    PREEMPTED,
    UNFORESEEABLE,
    CAUSES
};

static struct recorded_phase rows[RANKS * STEPS];
static const struct recording run = {rows, ARRAY_LENGTH(rows)};

static double extra_work(enum cause cause, int rank, int step, bool struck)
{
    switch (cause) {
    case BALANCED:
        return 0;
    case STEADY:
        return rank == 0;
    case DRIFTING:
        return pow(fmax(cos(2 * M_PI * (step / 1500.0 - (double)rank / RANKS)), 0), 16);
    case ALTERNATING:
        return rank == step % 2;
    default:
        return struck;
    }
}

static void invent_run(enum cause cause, unsigned short seed)
{
    unsigned short dice[3] = {1, seed, 2};
    int64_t now_ns = 0;
    for (int step = 0; step < STEPS; step++) {
        int struck = (int)(erand48(dice) * RANKS);
        int64_t longest_ns = 0, shortest_ns = INT64_MAX;
        for (int rank = 0; rank < RANKS; rank++) {
            double work =
                (1 + extra_work(cause, rank, step, rank == struck)) * (1 + erand48(dice) / 50);
            struct phase phase = {.site = 1, .compute_ns = (int64_t)(work * 10 * MS)};
            phase.early_sample = (struct early_sample){
                .wall_ns = 2 * MS,
                .cpu_ns =
                    cause == PREEMPTED && rank == struck ? MS : 2 * MS - nrand48(dice) % 50000,
                .faults = nrand48(dice) % 3 + (cause == FAULTS && rank == struck ? 300 : 0)};
            rows[rank * STEPS + step] =
                (struct recorded_phase){.rank = (uint32_t)rank, .phase = phase};
            longest_ns = MAX(longest_ns, phase.compute_ns);
            shortest_ns = MIN(shortest_ns, phase.compute_ns);
        }
        for (int rank = 0; rank < RANKS; rank++) {
            struct phase *phase = &rows[rank * STEPS + step].phase;
            phase->arrival_ns = now_ns + phase->compute_ns;
            phase->release_ns = now_ns + longest_ns;
            phase->wait_ns = longest_ns - phase->compute_ns;
            phase->imbalance_ns = longest_ns - shortest_ns;
        }
        now_ns += longest_ns;
    }
}

static struct evaluation evaluate(enum cause cause)
{
    struct evaluation evaluation;
    invent_run(cause, 1);
    assert_int_equal(
        study_evaluate(&(struct study){&run, 1, default_thresholds}, NULL, &evaluation), 0);
    return evaluation;
}

struct outcome_of_policy {
    double saving, slowdown;
};

static struct outcome_of_policy simulate(int policy, double cpu_share, double budget_pct)
{
    struct simulation simulation = {
        .range = {.floor_khz = 1000000, .top_khz = 3000000, .latency_ns = 900000},
        .believed_latency_ns = 20000,
        .timeout_ns = DVFS_TIMEOUT_NS,
        .nodes = 1,
        .request_ns = 10000,
        .static_share = 0.5,
        .exponent = 3,
        .cpu_share = cpu_share,
        .budget_pct = budget_pct,
        .thresholds = default_thresholds};
    struct simulated none = {0}, result = {0};
    assert_int_equal(simulate_policy(&simulation, &run, DVFS_NONE, &none), 0);
    assert_int_equal(simulate_policy(&simulation, &run, policy, &result), 0);
    return (struct outcome_of_policy){1 - result.energy / none.energy,
                                      result.seconds / none.seconds - 1};
}

static void labels_follow_equation_4_1(void **state)
{
    (void)state;
    const struct thresholds published = {.imbalance_ms = 10, .share = 0.25};
    struct phase phase = {.compute_ns = 1000 * MS, .imbalance_ns = 10 * MS - 1};
    assert_int_equal(phase_label(&phase, &published), VERDICT_UNSURE);
    phase.imbalance_ns = 10 * MS;
    phase.wait_ns = 10 * MS / 4 - 1;
    assert_int_equal(phase_label(&phase, &published), VERDICT_CRITICAL);
    phase.wait_ns++;
    assert_int_equal(phase_label(&phase, &published), VERDICT_NOT_CRITICAL);
    assert_int_equal(phase_label(&phase, &default_thresholds), VERDICT_UNSURE);
}

static void a_rank_is_blamed_only_for_waits_that_its_arrival_ended(void **state)
{
    (void)state;
    static struct releases releases;
    releases_post(&releases, 100 * MS, 7 * MS);
    releases_post(&releases, 100 * MS, 3 * MS);
    const int64_t arrivals[] = {100 * MS - 50000, 98 * MS, 101 * MS,
                                100 * MS + (RELEASE_SLOTS << 18)};
    for (size_t i = 0; i < ARRAY_LENGTH(arrivals); i++) {
        struct phase phase = {.arrival_ns = arrivals[i], .release_ns = arrivals[i]};
        assert_int_equal(releases_longest(&releases, &phase), i == 0 ? 7 * MS : 0);
    }
}

static void a_collective_that_is_compared_later_still_labels_its_phase(void **state)
{
    (void)state;
    struct phase_tracker *tracker = phase_tracker_create(&(struct phase_tracker_settings){
        .thresholds = default_thresholds, .label_delay_ns = 100 * MS});
    assert_non_null(tracker);
    for (int64_t step = 1; step <= 50; step++) {
        phase_tracker_arrive(tracker, 1, step * 10 * MS, (struct hindsight){0});
        phase_tracker_release(tracker, step * 10 * MS + 1000, 0);
        if (step % 10 == 0)
            phase_tracker_add_imbalance(tracker, (step - 4) * 10 * MS, 5 * MS);
    }
    phase_tracker_finish(tracker, (struct hindsight){0});
    assert_true(score_phases(&phase_tracker_scores(tracker)->model) == 5);
    assert_true(phase_tracker_scores(tracker)->last_collective.counts[TRUE_POSITIVES] == 4);
    phase_tracker_destroy(tracker);
}

static void stragglers_with_a_pattern_or_a_cause_are_predicted(void **state)
{
    (void)state;
    for (enum cause cause = STEADY; cause <= PREEMPTED; cause++) {
        struct evaluation evaluation = evaluate(cause);
        assert_true(score_false_positive_rate(&evaluation.online) <= 0.01);
        assert_true(score_false_negative_rate(&evaluation.online) <= 0.03);
        assert_true(score_coverage(&evaluation.online) >= 0.8);
        assert_true((score_false_negative_rate(&evaluation.last_collective) > 0.5) ==
                    (cause >= ALTERNATING));
    }
}

static void the_model_is_unsure_where_nothing_tells(void **state)
{
    (void)state;
    struct evaluation evaluation = evaluate(UNFORESEEABLE);
    assert_true(score_coverage(&evaluation.online) < 0.15);
    evaluation = evaluate(BALANCED);
    assert_true(score_phases(&evaluation.online) == 0);
}

static void dvfs_keeps_its_budget_and_never_loses_to_the_timeout(void **state)
{
    (void)state;
    for (enum cause cause = BALANCED; cause < CAUSES; cause++) {
        invent_run(cause, 2);
        struct outcome_of_policy model = simulate(DVFS_MODEL, 1, 1);
        assert_true(model.slowdown <= 0.01);
        assert_true(model.saving >= simulate(DVFS_TIMEOUT, 1, 1).saving - 0.001);
        if (cause != BALANCED && cause != UNFORESEEABLE)
            assert_true(model.saving >= 0.7 * simulate(SIMULATED_ORACLE, 1, 1).saving);
    }
}

static void the_guard_holds_a_policy_that_is_always_wrong_to_the_budget(void **state)
{
    (void)state;
    invent_run(ALTERNATING, 3);
    const double budgets_pct[] = {0.2, 1, 5};
    for (size_t i = 0; i < ARRAY_LENGTH(budgets_pct); i++) {
        double slowdown_pct = 100 * simulate(DVFS_LAST_COLLECTIVE, 1, budgets_pct[i]).slowdown;
        assert_true(slowdown_pct > budgets_pct[i] / 5 && slowdown_pct <= budgets_pct[i]);
    }
}

static void memory_bound_work_is_found_out_and_slowed_further(void **state)
{
    (void)state;
    invent_run(STEADY, 4);
    for (size_t i = STEPS; i < run.count; i++) {
        int64_t more_ns = rows[i].phase.wait_ns * 7 / 10;
        rows[i].phase.compute_ns += more_ns;
        rows[i].phase.arrival_ns += more_ns;
        rows[i].phase.wait_ns -= more_ns;
    }
    struct outcome_of_policy bound = simulate(DVFS_MODEL, 0.25, 1);
    assert_true(bound.slowdown <= 0.01);
    assert_true(bound.saving > 1.5 * simulate(DVFS_MODEL, 1, 1).saving);
}

static void a_wait_after_a_divided_computation_has_its_whole_timeout_and_is_charged(void **state)
{
    (void)state;
    static struct node_delay node;
    struct delay_account delay = {.node = &node, .nodes = 1};
    struct dvfs_policy *dvfs =
        dvfs_policy_create(&(struct dvfs_settings){.policy = DVFS_TIMEOUT,
                                                   .range = {1000000, 2000000},
                                                   .timeout_ns = DVFS_TIMEOUT_NS,
                                                   .delay = &delay,
                                                   .budget_pct = 1});
    struct phase_tracker *tracker =
        phase_tracker_create(&(struct phase_tracker_settings){.thresholds = default_thresholds});
    assert_true(dvfs && tracker);
    phase_tracker_set_dvfs(tracker, dvfs);
    struct wait_plan next = phase_tracker_plan_wait(tracker, 100 * MS, 100 * MS + WAIT_REVIEW_NS);
    assert_true(!frequency_plan_slows(&next.plan) && next.review_ns == 100 * MS + DVFS_TIMEOUT_NS);
    next = phase_tracker_plan_wait(tracker, 100 * MS, next.review_ns);
    assert_true(frequency_plan_slows(&next.plan));

    phase_tracker_arrive(tracker, 1, 100 * MS, (struct hindsight){0});
    phase_tracker_release(tracker, 105 * MS, 5 * MS);
    phase_tracker_arrive(tracker, 1, 110 * MS, (struct hindsight){0});
    phase_tracker_release(tracker, 110 * MS, 0);
    phase_tracker_finish(tracker, (struct hindsight){0});
    assert_int_equal(delay_total_ns(&delay, 110 * MS), FREQUENCY_ASSUMED_LATENCY_NS / 2);
    phase_tracker_destroy(tracker);
    dvfs_policy_destroy(dvfs);
}

static void no_changed_character_of_a_model_goes_unnoticed(void **state)
{
    (void)state;
    struct weights weights = {.history = {1.5, -2}, .early_sample = {[FEATURE_FAULTS] = 7.25}},
                   parsed;
    char text[WEIGHTS_MAX_BYTES];
    weights_format(&weights, text);
    size_t length = strlen(text);
    assert_int_equal(weights_parse(text, &parsed, NULL), 0);
    assert_memory_equal(&parsed, &weights, sizeof weights);
    for (size_t i = 0; i < length; i++) {
        weights_format(&weights, text);
        text[i] = text[i] == '7' ? '8' : '7';
        assert_int_equal(weights_parse(text, &parsed, NULL), -1);
    }
}

static void the_approximations_agree_with_libm(void **state)
{
    (void)state;
    for (int i = -300; i <= 300; i++) {
        double x = i / 10.0;
        assert_true(fabs(approximate_exp(x) / exp(x) - 1) < 1e-6);
        assert_true(fabs(approximate_log(exp(x)) - x) < 2e-6);
    }
}

/* Returns how many of 1,000 phases of 5 ms were sampled. */
static int sampled_phases(struct sample_worth *worth, int64_t *now_ns, enum verdict first_verdict)
{
    int sampled = 0;
    for (int i = 0; i < 1000; i++) {
        struct forecast forecast = {.first_verdict = first_verdict};
        forecast.refined = sample_worth_allows(worth, *now_ns += 5000000);
        forecast.verdict = forecast.refined ? VERDICT_CRITICAL : first_verdict;
        sample_worth_record(worth, &forecast, VERDICT_CRITICAL);
        sampled += forecast.refined;
    }
    return sampled;
}

static void samples_are_rare_while_they_change_nothing_and_return_when_they_help(void **state)
{
    (void)state;
    struct sample_worth worth = {0};
    int64_t now_ns = 0;
    assert_in_range(sampled_phases(&worth, &now_ns, VERDICT_CRITICAL), 50, 100);
    assert_in_range(sampled_phases(&worth, &now_ns, VERDICT_UNSURE), 800, 999);
    assert_int_equal(sampled_phases(&worth, &now_ns, VERDICT_UNSURE), 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_rare_while_they_change_nothing_and_return_when_they_help),
        cmocka_unit_test(labels_follow_equation_4_1),
        cmocka_unit_test(a_rank_is_blamed_only_for_waits_that_its_arrival_ended),
        cmocka_unit_test(a_collective_that_is_compared_later_still_labels_its_phase),
        cmocka_unit_test(stragglers_with_a_pattern_or_a_cause_are_predicted),
        cmocka_unit_test(the_model_is_unsure_where_nothing_tells),
        cmocka_unit_test(dvfs_keeps_its_budget_and_never_loses_to_the_timeout),
        cmocka_unit_test(the_guard_holds_a_policy_that_is_always_wrong_to_the_budget),
        cmocka_unit_test(memory_bound_work_is_found_out_and_slowed_further),
        cmocka_unit_test(a_wait_after_a_divided_computation_has_its_whole_timeout_and_is_charged),
        cmocka_unit_test(no_changed_character_of_a_model_goes_unnoticed),
        cmocka_unit_test(the_approximations_agree_with_libm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
