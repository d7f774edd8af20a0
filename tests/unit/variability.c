#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

#include <gsl/gsl_randist.h>

#include "common/util/array.h"
#include "model/analysis/variability.h"

#define RV_OF(...)                                                                                 \
    moments_of((double[]){__VA_ARGS__}, 1, ARRAY_LENGTH(((double[]){__VA_ARGS__}))).rv

enum {
    RANKS = 64,
    ITERATIONS = 100,
    COUNT = RANKS * ITERATIONS
};

static void rv_is_the_signed_kurtosis_unless_the_sample_is_steady(void **state)
{
    (void)state;
    assert_true(RV_OF(7) == 0 && RV_OF(0, 0) == 0 && RV_OF(0.1, 0.1, 0.1) == 0);
    assert_true(RV_OF(0.991, 1.009) == 0);
    assert_float_equal(RV_OF(0.989, 1.011), 1, 1e-6);
    /* One value apart from n - 1 equal ones has the kurtosis n - 2 + 1 / (n - 1). */
    assert_float_equal(RV_OF(1, 1, 1, 1, 1, 2), 4.2, 1e-6);
    assert_float_equal(RV_OF(2, 2, 2, 2, 2, 1), -4.2, 1e-6);
}

static void a_symmetric_sample_is_positive_at_every_scale(void **state)
{
    (void)state;
    for (int i = 1; i < 1000; i++) {
        double scale = pow(1.03, i) * 1e-9;
        assert_float_equal(RV_OF(0.1 * scale, 0.2 * scale, 0.3 * scale), 1.5, 1e-6);
    }
}

/* Log-normal noise of 10%, and in one of 200 timings a stall of ten times the work. */
static void invent(struct timing *timings, gsl_rng *random)
{
    for (uint32_t i = 0; i < COUNT; i++) {
        double stall = gsl_rng_uniform(random) < 0.005 ? 10 : 0;
        timings[i] =
            (struct timing){i % RANKS, i / RANKS, gsl_ran_lognormal(random, 0, 0.1) + stall};
    }
}

static void noise_and_stalls_raise_no_alarm_but_a_slow_rank_does(void **state)
{
    (void)state;
    static struct timing timings[COUNT];
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    for (uint32_t run = 0; run < 100; run++) {
        struct variability result;
        invent(timings, random);
        assert_int_equal(variability_analyse(&result, timings, COUNT, 0.1, NULL), 0);
        assert_int_equal(result.slow_ranks, 0);
        variability_clear(&result);

        for (size_t i = run % RANKS; i < COUNT; i += RANKS)
            timings[i].seconds += 1;
        assert_int_equal(variability_analyse(&result, timings, COUNT, 0.1, NULL), 0);
        assert_true(result.slow_ranks == 1 && result.ranks[run % RANKS].slow);
        variability_clear(&result);
    }
    gsl_rng_free(random);
}

static void any_order_and_any_numbering_give_the_same_result(void **state)
{
    (void)state;
    static struct timing timings[COUNT];
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    invent(timings, random);
    struct variability plain, shuffled;
    assert_int_equal(variability_analyse(&plain, timings, COUNT, 0.1, NULL), 0);
    for (size_t i = 0; i < COUNT; i++) {
        timings[i].rank *= 9973;
        timings[i].iteration *= 40000001;
    }
    gsl_ran_shuffle(random, timings, COUNT, sizeof *timings);
    assert_int_equal(variability_analyse(&shuffled, timings, COUNT, 0.1, NULL), 0);

    assert_int_equal(shuffled.iteration_count, ITERATIONS);
    assert_int_equal(shuffled.missing + shuffled.absent_iterations.count, 0);
    for (size_t i = 0; i < RANKS; i++)
        assert_true(fabs(shuffled.ranks[i].moments.rv - plain.ranks[i].moments.rv) < 1e-9);
    for (size_t i = 0; i < ITERATIONS; i++)
        assert_true(shuffled.iterations[i].rv == plain.iterations[i].rv);
    variability_clear(&plain);
    variability_clear(&shuffled);
    gsl_rng_free(random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rv_is_the_signed_kurtosis_unless_the_sample_is_steady),
        cmocka_unit_test(a_symmetric_sample_is_positive_at_every_scale),
        cmocka_unit_test(noise_and_stalls_raise_no_alarm_but_a_slow_rank_does),
        cmocka_unit_test(any_order_and_any_numbering_give_the_same_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
