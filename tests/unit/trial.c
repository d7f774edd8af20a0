#include "tests/unit/unit.h"

#include <math.h>

#include <gsl/gsl_randist.h>

#include "model/analysis/trial.h"

static void the_interval_is_students_on_the_logarithms(void **state)
{
    (void)state;
    /* Each side's logarithms have a deviation of ln 2, and t is 2.776445 for four degrees. */
    struct repeats before = {(double[]){3, 6, 12}, 3}, after = {(double[]){1, 2, 4}, 3};
    struct ratio speedup = comparison_speedup(before, after);
    assert_float_equal(speedup.value, 3, 1e-6);
    assert_float_equal(log(speedup.high / 3), (2.776445 * log(2) * sqrt(2.0 / 3)), 1e-5);
    assert_float_equal(log(speedup.low / 3), -log(speedup.high / 3), 1e-6);

    after.count = 1;
    speedup = comparison_speedup(before, after);
    assert_true(fabs(speedup.value - 6) < 1e-9 && isnan(speedup.low) && isnan(speedup.high));
    after.count = 0;
    assert_true(isnan(comparison_speedup(before, after).value));
}

static void the_interval_holds_the_truth_19_times_in_20(void **state)
{
    (void)state;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    int held = 0;
    for (int trial = 0; trial < 4000; trial++) {
        double before[5], after[5];
        for (int i = 0; i < 5; i++) {
            before[i] = 130 * gsl_ran_lognormal(random, 0, 0.02);
            after[i] = 100 * gsl_ran_lognormal(random, 0, 0.08);
        }
        struct ratio speedup =
            comparison_speedup((struct repeats){before, 5}, (struct repeats){after, 5});
        held += speedup.low < 1.3 && 1.3 < speedup.high;
    }
    assert_in_range(held, 3740, 3860);
    gsl_rng_free(random);
}

static struct ratio about(double value, double margin)
{
    return (struct ratio){value, value * (1 - margin), value * (1 + margin)};
}

/* The job's speed-ups beside an idle lane and the two partners. The light partner is unmoved, and
 * the heavy one gains 1.6 from an idle lane. */
static struct trial_metrics metrics_of(double spread, double light, double heavy,
                                       double heavy_partner, double margin)
{
    struct trial_metrics metrics = {.spread = about(spread, margin),
                                    .halved = about(spread / 2, margin),
                                    .partner_count = 2,
                                    .heavy_spread = about(1.6, margin),
                                    .heavy_striped = about(heavy_partner, margin)};
    const struct ratio pairs[2][2] = {{about(light, margin), about(1, margin)},
                                      {about(heavy, margin), about(heavy_partner, margin)}};
    for (int i = 0; i < 2; i++)
        metrics.pairings[i] =
            (struct trial_pairing){pairs[i][0], pairs[i][1], comparison_stp(pairs[i], 2)};
    return metrics;
}

static struct trial_verdict judge(struct trial_metrics metrics)
{
    return trial_judge(&metrics);
}

static void a_memory_bound_job_is_striped_beside_a_light_partner(void **state)
{
    (void)state;
    struct trial_verdict verdict = judge(metrics_of(1.5, 1.45, 0.9, 1.05, 0.01));
    assert_true(verdict.layout == TRIAL_STRIPE && verdict.class == CLASS_MEMORY);
    assert_true(verdict.best_partner == 0 && verdict.worst_partner == 1);
    assert_true(verdict.pressure > 0.85 && verdict.fewer_ranks == FEWER_SLOWER);
    assert_string_equal(verdict.gain_band, "high");
}

static void a_compute_bound_job_is_striped_only_if_it_hardly_loses(void **state)
{
    (void)state;
    struct trial_verdict verdict = judge(metrics_of(1.01, 1, 0.97, 1.55, 0.01));
    assert_true(verdict.layout == TRIAL_STRIPE && verdict.best_partner == 1);
    assert_int_equal(verdict.class, CLASS_COMPUTE);
    verdict = judge(metrics_of(1.01, 1, 0.85, 1.55, 0.01));
    assert_true(verdict.layout == TRIAL_COMPACT && !verdict.is_open);
}

static void a_job_that_gains_only_beside_an_idle_lane_is_spread(void **state)
{
    (void)state;
    assert_int_equal(judge(metrics_of(1.4, 0.9, 0.8, 1, 0.01)).layout, TRIAL_SPREAD);
    struct trial_verdict verdict = judge(metrics_of(3, 1.5, 1, 1, 0.01));
    assert_true(verdict.layout == TRIAL_SPREAD && verdict.fewer_ranks == FEWER_FASTER);
}

static void a_job_that_gains_without_causing_pressure_is_network_bound(void **state)
{
    (void)state;
    assert_int_equal(judge(metrics_of(1.3, 1.3, 1.2, 1.55, 0.01)).class, CLASS_NETWORK);
}

static void wide_or_missing_intervals_leave_the_advice_open(void **state)
{
    (void)state;
    struct trial_verdict verdict = judge(metrics_of(1.3, 1.2, 1, 1, 0.4));
    assert_true(verdict.layout == TRIAL_COMPACT && verdict.is_open && isnan(verdict.pressure));
    verdict = judge(metrics_of(1.5, 1.45, 1, 1, NAN));
    assert_true(verdict.layout == TRIAL_COMPACT && verdict.is_open);
    assert_int_equal(verdict.fewer_ranks, FEWER_UNCLEAR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_is_students_on_the_logarithms),
        cmocka_unit_test(the_interval_holds_the_truth_19_times_in_20),
        cmocka_unit_test(a_memory_bound_job_is_striped_beside_a_light_partner),
        cmocka_unit_test(a_compute_bound_job_is_striped_only_if_it_hardly_loses),
        cmocka_unit_test(a_job_that_gains_only_beside_an_idle_lane_is_spread),
        cmocka_unit_test(a_job_that_gains_without_causing_pressure_is_network_bound),
        cmocka_unit_test(wide_or_missing_intervals_leave_the_advice_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
