/* The control loop of --protect, with simulated partners that cause a known slowdown. */
#include "tests/unit/unit.h"

#include <math.h>

#include <gsl/gsl_randist.h>

#include "model/interference/partner_speed.h"
#include "model/interference/throttle_policy.h"

#define ALLOWED 0.05
#define FRAME_S (FRAME_NS / 1e9)
#define FIRST_FRAME 17000000000LL

struct scenario {
    double (*slowdown)(double at_s, const struct throttle_policy *policy);
    double (*rate)(double at_s); /* of the job alone; NULL for 1 */
    double noise;                /* of a rate measured over 20 ms */
    double min_share;
    double control_min[CONTROL_COUNT]; /* all zero for none */
};

struct outcome {
    double lost, partner, min_partner;
    double kept; /* the share of intervals */
    struct qos_target qos;
    struct throttle_policy policy;
};

static struct span measured(gsl_rng *rng, double seconds, double rate, double noise)
{
    double error = seconds > 0 ? gsl_ran_gaussian(rng, noise * sqrt(0.02 / seconds)) : 0;
    return (struct span){seconds, seconds * rate * fmax(0, 1 + error)};
}

static double run_seconds(const struct frame_plan *plan)
{
    double middle_s = (double)(plan->ends_ns[1] - plan->ends_ns[0]) / 1e9;
    assert_true(plan->ends_ns[0] >= 0 && middle_s >= 0 && plan->ends_ns[1] <= plan->ends_ns[2]);
    return plan->starts_paused ? middle_s : FRAME_S - middle_s;
}

static struct outcome simulate(const struct scenario *scenario, int seconds)
{
    gsl_rng *rng = gsl_rng_alloc(gsl_rng_mt19937);
    struct outcome out = {
        .min_partner = 1,
        .qos = {.record.percent = 100 * ALLOWED, .min_share = scenario->min_share},
        .policy = throttle_policy_make(scenario->control_min[0] ? scenario->control_min
                                                                : (double[]){1, 1, 1, 1})};
    for (int second = 0; second < seconds; second++) {
        double lost_s = 0;
        for (int i = second * FRAMES_PER_INTERVAL; i < (second + 1) * FRAMES_PER_INTERVAL; i++) {
            double speed = throttle_policy_speed(&out.policy);
            struct frame_plan plan = qos_plan_frame(&out.qos, FIRST_FRAME + i, speed, 1);
            double run_s = run_seconds(&plan);
            double slowdown = scenario->slowdown(i * FRAME_S, &out.policy);
            double rate = scenario->rate ? scenario->rate(i * FRAME_S) : 1;
            struct span shared = measured(rng, run_s, rate * (1 - slowdown), scenario->noise);
            qos_record_frame(&out.qos, shared,
                             measured(rng, FRAME_S - run_s, rate, scenario->noise));
            throttle_policy_step(&out.policy, &out.qos);
            lost_s += run_s * slowdown;
            out.partner += run_s * speed / seconds;
            out.min_partner = fmin(out.min_partner, run_s * speed / FRAME_S);
        }
        out.lost += lost_s / seconds;
        out.kept += (lost_s <= ALLOWED) / (double)seconds;
    }
    gsl_rng_free(rng);
    return out;
}

#define assert_between(value, low, high)                                                           \
    do {                                                                                           \
        if (!((value) >= (low) && (value) <= (high)))                                              \
            fail_msg(#value " is %g, not from %g to %g", (value), (double)(low), (double)(high));  \
    } while (0)

static double steady_slowdown;

static double steady(double at_s, const struct throttle_policy *policy)
{
    (void)at_s, (void)policy;
    return steady_slowdown;
}

static void the_target_is_met_and_the_partner_gets_the_rest(void **state)
{
    (void)state;
    const double slowdowns[] = {0, 0.02, 0.1, 0.2, 0.3, 0.6};
    for (size_t i = 0; i < sizeof slowdowns / sizeof *slowdowns; i++) {
        steady_slowdown = slowdowns[i];
        struct outcome out = simulate(&(struct scenario){.slowdown = steady, .noise = 0.02}, 600);
        assert_between(out.lost, 0, ALLOWED);
        assert_between(out.kept, 0.99, 1.001);
        assert_between(out.partner / (ALLOWED / fmax(ALLOWED, steady_slowdown)), 0.95, 1);
        assert_between(out.qos.record.lost_s / 600 - out.lost, -0.005, 0.005);
    }
}

/* Harmless and harmful by turns, changing in the middle of intervals. */
static double alternating(double at_s, const struct throttle_policy *policy)
{
    (void)policy;
    return fmod(at_s + 0.35, 60.2) < 30.1 ? 0 : 0.3;
}

static void throttling_follows_a_partner_that_changes(void **state)
{
    (void)state;
    struct outcome out = simulate(&(struct scenario){.slowdown = alternating, .noise = 0.02}, 1204);
    assert_between(out.kept, 0.99, 1.001);
    assert_between(out.partner / ((1 + ALLOWED / 0.3) / 2), 0.95, 1);
}

static double phased(double at_s)
{
    /* In the last phase, as in I/O, it shows no progress at all. */
    double at = fmod(at_s, 17.3);
    return at < 5 ? 1 : at < 11 ? 0.2 : 0;
}

static void the_jobs_own_phases_are_not_attributed_to_the_partner(void **state)
{
    (void)state;
    steady_slowdown = 0;
    struct outcome out = simulate(&(struct scenario){steady, phased, .noise = 0.02}, 600);
    assert_between(out.partner, 0.95, 1);
    assert_between(out.qos.record.lost_s / 600, -0.005, 0.005);
}

static void the_minimum_share_overrides_the_target_and_the_miss_is_recorded(void **state)
{
    (void)state;
    steady_slowdown = 0.4;
    struct scenario scenario = {steady, .noise = 0.02, .min_share = 0.25,
                                .control_min = {1, 0.3, 0.1, 0.1}};
    struct outcome out = simulate(&scenario, 100);
    assert_between(out.min_partner, 0.2499, 0.2501);
    assert_between(out.qos.record.lost_s / 100, 0.095, 0.15);
    assert_int_equal(out.qos.record.intervals_kept, 0);
    assert_int_equal(out.qos.record.intervals, 99);
}

/* Memory that is only just saturated, until the partner stops using it after 200 s. */
static double saturating(double at_s, const struct throttle_policy *policy)
{
    return at_s < 200 ? fmax(0.01, throttle_policy_share(policy, CONTROL_FREQUENCY) - 0.7) : 0;
}

static double thrashing(double at_s, const struct throttle_policy *policy)
{
    (void)at_s;
    return 0.3 * pow(throttle_policy_share(policy, CONTROL_CACHE), 2);
}

static void a_control_is_used_where_it_helps_and_released_afterwards(void **state)
{
    (void)state;
    struct scenario scenario = {saturating, .noise = 0.02, .min_share = 0.1,
                                .control_min = {1, 0.3, 0.1, 0.1}};
    struct outcome out = simulate(&scenario, 200);
    assert_between(out.lost, 0, ALLOWED);
    assert_between(out.partner, 0.6, 1); /* pausing alone would leave a sixth */
    out = simulate(&scenario, 400);
    assert_between(throttle_policy_speed(&out.policy), 1, 1);

    scenario.slowdown = thrashing;
    out = simulate(&scenario, 300);
    assert_between(out.kept, 0.99, 1.001);
    assert_between(out.partner, 0.5, 1);
}

static void controls_that_do_not_help_cost_the_partner_little(void **state)
{
    (void)state;
    steady_slowdown = 0.3;
    struct scenario scenario = {steady, .noise = 0.02, .min_share = 0.1,
                                .control_min = {1, 0.3, 0.1, 0.1}};
    struct outcome out = simulate(&scenario, 600);
    assert_between(out.kept, 0.99, 1.001);
    assert_between(out.partner / (ALLOWED / 0.3), 0.93, 1);
}

static void watermarks_halve_the_share_and_give_it_back_by_steps(void **state)
{
    (void)state;
    struct qos_target qos = {.min_share = 0.2};
    const double bandwidths[] = {95, 95, 95, 70, NAN, 10, 10};
    const double shares[] = {0.5, 0.25, 0.2, 0.2, 0.2, 0.3, 0.4};
    struct throttle_policy with = throttle_policy_make((double[]){1, 1, 1, 0.1});
    struct throttle_policy without = throttle_policy_make((double[]){1, 1, 1, 1});
    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++) {
        throttle_policy_check_watermarks(&with, &qos, bandwidths[i], 50, 90);
        throttle_policy_check_watermarks(&without, &qos, bandwidths[i], 50, 90);
        assert_between(throttle_policy_share(&with, CONTROL_BANDWIDTH) - shares[i], -1e-9, 1e-9);
        assert_between(throttle_policy_share(&with, CONTROL_PAUSE), 1, 1);
        assert_between(throttle_policy_share(&without, CONTROL_PAUSE) - shares[i], -1e-9, 1e-9);
    }
}

static void the_completion_estimate_applies_the_recent_loss_to_the_remaining_work(void **state)
{
    (void)state;
    struct completion_estimate completion = {0};
    assert_true(isnan(completion_remaining_s(&completion, 1000)));
    /* Alone, a unit of work takes 0.1 s. After the first 100, a fifth of the time is lost. */
    for (int done = 1; done <= 500; done++)
        completion_add(&completion, done <= 100 ? 0.1 : 0.125, done <= 100 ? 0 : 0.025, done);
    assert_between(completion_remaining_s(&completion, 1000), 62.4, 62.5);
    assert_true(isnan(completion_remaining_s(&completion, 0)));
}

static void
a_partner_is_credited_for_what_it_lost_and_never_for_more_than_the_worst_case(void **state)
{
    (void)state;
    const double kept[][2] = {{1, 1}, {0.8, 0.8}, {0, 0.5}, {NAN, 0.5}};
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++) {
        struct partner_speed speed = {0};
        assert_between(partner_speed_add(&speed, 0.1, 100, 1), 1, 1);
        assert_between(partner_speed_add(&speed, 0.05, 50 * kept[i][0], 0.5), kept[i][1] - 1e-9,
                       kept[i][1] + 1e-9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_partner_is_credited_for_what_it_lost_and_never_for_more_than_the_worst_case),
        cmocka_unit_test(the_target_is_met_and_the_partner_gets_the_rest),
        cmocka_unit_test(throttling_follows_a_partner_that_changes),
        cmocka_unit_test(the_jobs_own_phases_are_not_attributed_to_the_partner),
        cmocka_unit_test(the_minimum_share_overrides_the_target_and_the_miss_is_recorded),
        cmocka_unit_test(a_control_is_used_where_it_helps_and_released_afterwards),
        cmocka_unit_test(controls_that_do_not_help_cost_the_partner_little),
        cmocka_unit_test(watermarks_halve_the_share_and_give_it_back_by_steps),
        cmocka_unit_test(the_completion_estimate_applies_the_recent_loss_to_the_remaining_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
