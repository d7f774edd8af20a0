/* The knee of a sweep, on generated curves. */
#include "tests/unit/unit.h"

#include <math.h>

#include <gsl/gsl_randist.h>

#include "model/analysis/knee.h"

/* Eight values and five runs, with 3% noise. Before the knee, time is inverse to the value. */
static struct knee sweep(size_t knee, gsl_rng *random)
{
    double seconds[8][5];
    struct repeats costs[8];
    for (size_t i = 0; i < 8; i++) {
        for (size_t run = 0; run < 5; run++)
            seconds[i][run] =
                fmax((double)(knee + 1) / (double)(i + 1), 1) * gsl_ran_lognormal(random, 0, 0.03);
        costs[i] = (struct repeats){seconds[i], 5};
    }
    return knee_find(costs, 8);
}

static void a_planted_knee_is_found_and_a_flat_curve_has_none(void **state)
{
    (void)state;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    int found = 0, claimed = 0;
    for (size_t trial = 0; trial < 1000; trial++) {
        struct knee knee = sweep(1 + trial % 6, random);
        found += !knee.is_flat && knee.smallest == 1 + trial % 6;
        claimed += !sweep(0, random).is_flat;
    }
    print_message("found %d knees of 1000, and claimed %d on flat curves\n", found, claimed);
    assert_true(found >= 950 && claimed <= 2);
    gsl_rng_free(random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_planted_knee_is_found_and_a_flat_curve_has_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
