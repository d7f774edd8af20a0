/* The estimator, on simulated shutters whose truth is known. */
#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>

#include <gsl/gsl_randist.h>

#include "common/comment/sharing_usage.h"
#include "common/util/array.h"
#include "model/interference/slowdown.h"

#define RUNS 400
#define SAMPLES 200

/* Makes sample `i` of a run. */
typedef struct shutter_sample generator(gsl_rng *rng, int i);

static struct shutter_sample noisy(gsl_rng *rng, double level, double degradation)
{
    struct shutter_sample sample;
    sample.before = level * (1 - degradation) * (1 + gsl_ran_gaussian(rng, 0.05));
    sample.during = level * (1 + gsl_ran_gaussian(rng, 0.05));
    sample.after = level * (1 - degradation) * (1 + gsl_ran_gaussian(rng, 0.05));
    return sample;
}

static struct shutter_sample harmless(gsl_rng *rng, int i)
{
    (void)i;
    return noisy(rng, 1, 0);
}

static struct shutter_sample steady(gsl_rng *rng, int i)
{
    (void)i;
    return noisy(rng, 1, 0.3);
}

/* Half of the time goes to a fast phase that loses nothing, and half to a slow one that loses
 * 40%. A ratio of plain sums would say 7%. */
static struct shutter_sample unequal_phases(gsl_rng *rng, int i)
{
    return i < SAMPLES / 2 ? noisy(rng, 5, 0) : noisy(rng, 1, 0.4);
}

/* One shutter in ten catches the start of a phase that is three times as fast. */
static struct shutter_sample changes_within_shutters(gsl_rng *rng, int i)
{
    struct shutter_sample sample = noisy(rng, 1, 0.2);
    if (i % 10 == 0) {
        sample.during *= 3;
        sample.after *= 3;
    }
    return sample;
}

/* One window in ten loses most of its time to the operating system. */
static struct shutter_sample preempted(gsl_rng *rng, int i)
{
    (void)i;
    struct shutter_sample sample = noisy(rng, 1, 0.1);
    double *rates[] = {&sample.before, &sample.during, &sample.after};
    for (size_t window = 0; window < ARRAY_LENGTH(rates); window++)
        if (gsl_ran_bernoulli(rng, 0.1))
            *rates[window] *= 0.3;
    return sample;
}

/* The partner is harmless, but for a burst in one window of ten that takes 60%. */
static struct shutter_sample bursts(gsl_rng *rng, int i)
{
    struct shutter_sample sample = harmless(rng, i);
    sample.before *= gsl_ran_bernoulli(rng, 0.1) ? 0.4 : 1;
    sample.after *= gsl_ran_bernoulli(rng, 0.1) ? 0.4 : 1;
    return sample;
}

/* Beats so rare that some windows have none. */
static struct shutter_sample sparse_beats(gsl_rng *rng, int i)
{
    (void)i;
    struct shutter_sample sample;
    sample.before = floor(0.9 + gsl_rng_uniform(rng));
    sample.during = floor(1.2 + gsl_rng_uniform(rng));
    sample.after = floor(0.9 + gsl_rng_uniform(rng));
    return sample;
}

struct score {
    double bias, mean_error, coverage;
};

static struct score simulate(generator *generate, double truth, int count, bool published)
{
    gsl_rng *rng = gsl_rng_alloc(gsl_rng_mt19937);
    struct score score = {0};
    for (int run = 0; run < RUNS; run++) {
        struct shutter_sample samples[SAMPLES];
        for (int i = 0; i < count; i++)
            samples[i] = generate(rng, i);
        struct slowdown result;
        assert_int_equal(
            published ? slowdown_estimate_published(samples, (size_t)count, 0.05, &result, NULL)
                      : slowdown_estimate(samples, (size_t)count, &result, NULL),
            0);
        assert_true(result.known);
        score.bias += (result.degradation - truth) / RUNS;
        score.mean_error += fabs(result.degradation - truth) / RUNS;
        score.coverage += (result.low <= truth && truth <= result.high) / (double)RUNS;
    }
    gsl_rng_free(rng);
    return score;
}

static void estimates_are_unbiased_and_intervals_cover_the_truth(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        generator *generate;
        double truth;
        int count;
    } cases[] = {
        {"harmless", harmless, 0, SAMPLES},
        {"harmless, 10 samples", harmless, 0, 10},
        {"steady", steady, 0.3, SAMPLES},
        {"unequal phases", unequal_phases, 0.2, SAMPLES},
        {"changes within shutters", changes_within_shutters, 0.2, SAMPLES},
        {"preempted", preempted, 0.1, SAMPLES},
        {"bursts", bursts, 0.06, SAMPLES},
        {"sparse beats", sparse_beats, 0.25, SAMPLES},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct score score = simulate(cases[i].generate, cases[i].truth, cases[i].count, false);
        printf("%-24s bias %+.2f, mean error %.2f points, coverage %.1f%%\n", cases[i].name,
               100 * score.bias, 100 * score.mean_error, 100 * score.coverage);
        assert_true(fabs(score.bias) < 0.005);
        assert_true(score.mean_error < 0.02);
        assert_true(score.coverage > 0.91 && score.coverage < 0.99);
    }
}

static void the_published_filter_finds_a_slowdown_in_pure_noise(void **state)
{
    (void)state;
    struct score score = simulate(harmless, 0, SAMPLES, true);
    printf("published, harmless: bias %+.2f points\n", 100 * score.bias);
    assert_true(score.bias > 0.05 && score.bias < 0.06);
}

static void too_few_samples_or_no_progress_give_no_estimate(void **state)
{
    (void)state;
    struct shutter_sample samples[SLOWDOWN_MIN_SAMPLES] = {0};
    struct slowdown result;
    assert_int_equal(slowdown_estimate(samples, SLOWDOWN_MIN_SAMPLES, &result, NULL), 0);
    assert_false(result.known);

    for (size_t i = 0; i < SLOWDOWN_MIN_SAMPLES; i++)
        samples[i] = (struct shutter_sample){3, 4, 3};
    for (size_t count = 0; count <= SLOWDOWN_MIN_SAMPLES; count++) {
        assert_int_equal(slowdown_estimate(samples, count, &result, NULL), 0);
        assert_int_equal(result.known, count == SLOWDOWN_MIN_SAMPLES);
    }
    assert_true(result.degradation == 0.25 && result.low == 0.25 && result.high == 0.25);
}

static void pooling_weighs_by_samples_and_narrows_the_interval(void **state)
{
    (void)state;
    struct slowdown a = {true, 100, 0.1, 0.06, 0.14};
    struct slowdown b = {true, 300, 0.3, 0.29, 0.31};
    struct slowdown none = {.samples = 2};
    struct slowdown pooled = slowdown_pool(&a, &b);
    assert_int_equal(pooled.samples, 400);
    assert_float_equal(pooled.degradation, 0.25, 1e-6);
    assert_float_equal(pooled.high, 0.2625, 1e-6);
    assert_true(slowdown_pool(&a, &none).degradation == 0.1);
    assert_true(slowdown_pool(&none, &b).degradation == 0.3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(estimates_are_unbiased_and_intervals_cover_the_truth),
        cmocka_unit_test(the_published_filter_finds_a_slowdown_in_pure_noise),
        cmocka_unit_test(too_few_samples_or_no_progress_give_no_estimate),
        cmocka_unit_test(pooling_weighs_by_samples_and_narrows_the_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
