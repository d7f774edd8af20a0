/* The controller of --protect, against simulated partners whose harm is known. */
#include "tests/unit/unit.h"

#include <math.h>

#include <gsl/gsl_randist.h>

#include "model/interference/throttle_policy.h"

#define ALLOWED 0.05
#define FRAME_S (FRAME_NS / 1e9)
#define FIRST_FRAME 17000000000LL

struct world {
    double (*harm)(double at_s, const struct throttle_policy *policy);
    double (*rate)(double at_s); /* of the job alone; NULL for 1 */
    double noise;                /* of a rate measured over 20 ms */
    double min_share;
    double least[CONTROL_COUNT]; /* all zero for none */
};

struct outcome {
    double lost, partner, least_partner;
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

static struct outcome simulate(const struct world *world, int seconds)
{
    gsl_rng *rng = gsl_rng_alloc(gsl_rng_mt19937);
    struct outcome out = {
        .least_partner = 1,
        .qos = {.record.percent = 100 * ALLOWED, .min_share = world->min_share},
        .policy = throttle_policy_make(world->least[0] ? world->least : (double[]){1, 1, 1, 1})};
    for (int second = 0; second < seconds; second++) {
        double lost_s = 0;
        for (int i = second * FRAMES_PER_INTERVAL; i < (second + 1) * FRAMES_PER_INTERVAL; i++) {
            double speed = throttle_policy_speed(&out.policy);
            struct frame_plan plan = qos_plan_frame(&out.qos, FIRST_FRAME + i, speed, 1);
            double run_s = run_seconds(&plan);
            double harm = world->harm(i * FRAME_S, &out.policy);
            double rate = world->rate ? world->rate(i * FRAME_S) : 1;
            struct span shared = measured(rng, run_s, rate * (1 - harm), world->noise);
            qos_account_frame(&out.qos, shared, measured(rng, FRAME_S - run_s, rate, world->noise));
            throttle_policy_step(&out.policy, &out.qos);
            lost_s += run_s * harm;
            out.partner += run_s * speed / seconds;
            out.least_partner = fmin(out.least_partner, run_s * speed / FRAME_S);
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

static double steady_harm;

static double steady(double at_s, const struct throttle_policy *policy)
{
    (void)at_s, (void)policy;
    return steady_harm;
}

static void the_promise_holds_and_the_partner_gets_the_rest(void **state)
{
    (void)state;
    const double harms[] = {0, 0.02, 0.1, 0.2, 0.3, 0.6};
    for (size_t i = 0; i < sizeof harms / sizeof *harms; i++) {
        steady_harm = harms[i];
        struct outcome out = simulate(&(struct world){.harm = steady, .noise = 0.02}, 600);
        assert_between(out.lost, 0, ALLOWED);
        assert_between(out.kept, 0.99, 1.001);
        assert_between(out.partner / (ALLOWED / fmax(ALLOWED, steady_harm)), 0.95, 1);
        assert_between(out.qos.record.lost_s / 600 - out.lost, -0.005, 0.005);
    }
}

/* Harmless and harmful by turns, changing in the middle of intervals. */
static double fickle(double at_s, const struct throttle_policy *policy)
{
    (void)policy;
    return fmod(at_s + 0.35, 60.2) < 30.1 ? 0 : 0.3;
}

static void a_partner_that_changes_is_caught_and_released(void **state)
{
    (void)state;
    struct outcome out = simulate(&(struct world){.harm = fickle, .noise = 0.02}, 1204);
    assert_between(out.kept, 0.99, 1.001);
    assert_between(out.partner / ((1 + ALLOWED / 0.3) / 2), 0.95, 1);
}

static double phased(double at_s)
{
    /* In the last phase, as in I/O, it shows no progress at all. */
    double at = fmod(at_s, 17.3);
    return at < 5 ? 1 : at < 11 ? 0.2 : 0;
}

static void the_jobs_own_phases_are_not_blamed_on_the_partner(void **state)
{
    (void)state;
    steady_harm = 0;
    struct outcome out = simulate(&(struct world){steady, phased, .noise = 0.02}, 600);
    assert_between(out.partner, 0.95, 1);
    assert_between(out.qos.record.lost_s / 600, -0.005, 0.005);
}

static void the_minimum_share_beats_the_promise_and_the_record_admits_it(void **state)
{
    (void)state;
    steady_harm = 0.4;
    struct world world = {steady, .noise = 0.02, .min_share = 0.25, .least = {1, 0.3, 0.1, 0.1}};
    struct outcome out = simulate(&world, 100);
    assert_between(out.least_partner, 0.2499, 0.2501);
    assert_between(out.qos.record.lost_s / 100, 0.095, 0.15);
    assert_int_equal(out.qos.record.intervals_kept, 0);
    assert_int_equal(out.qos.record.intervals, 99);
}

/* Memory that is only just saturated, until the partner calms down after 200 s. */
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
    struct world world = {saturating, .noise = 0.02, .min_share = 0.1, .least = {1, 0.3, 0.1, 0.1}};
    struct outcome out = simulate(&world, 200);
    assert_between(out.lost, 0, ALLOWED);
    assert_between(out.partner, 0.6, 1); /* pausing alone would leave a sixth */
    out = simulate(&world, 400);
    assert_between(throttle_policy_speed(&out.policy), 1, 1);

    world.harm = thrashing;
    out = simulate(&world, 300);
    assert_between(out.kept, 0.99, 1.001);
    assert_between(out.partner, 0.5, 1);
}

static void controls_that_do_not_help_cost_the_partner_little(void **state)
{
    (void)state;
    steady_harm = 0.3;
    struct world world = {steady, .noise = 0.02, .min_share = 0.1, .least = {1, 0.3, 0.1, 0.1}};
    struct outcome out = simulate(&world, 600);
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
        throttle_policy_watch(&with, &qos, bandwidths[i], 50, 90);
        throttle_policy_watch(&without, &qos, bandwidths[i], 50, 90);
        assert_between(throttle_policy_share(&with, CONTROL_BANDWIDTH) - shares[i], -1e-9, 1e-9);
        assert_between(throttle_policy_share(&with, CONTROL_PAUSE), 1, 1);
        assert_between(throttle_policy_share(&without, CONTROL_PAUSE) - shares[i], -1e-9, 1e-9);
    }
}

static void the_forecast_applies_the_recent_penalty_to_the_work_left(void **state)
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_promise_holds_and_the_partner_gets_the_rest),
        cmocka_unit_test(a_partner_that_changes_is_caught_and_released),
        cmocka_unit_test(the_jobs_own_phases_are_not_blamed_on_the_partner),
        cmocka_unit_test(the_minimum_share_beats_the_promise_and_the_record_admits_it),
        cmocka_unit_test(a_control_is_used_where_it_helps_and_released_afterwards),
        cmocka_unit_test(controls_that_do_not_help_cost_the_partner_little),
        cmocka_unit_test(watermarks_halve_the_share_and_give_it_back_by_steps),
        cmocka_unit_test(the_forecast_applies_the_recent_penalty_to_the_work_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
