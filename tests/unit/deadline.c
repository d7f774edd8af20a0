/* Control by deadline, on simulated jobs. */
#include "tests/unit/unit.h"

#include <math.h>

#include <gsl/gsl_randist.h>

#include "model/criticality/deadline.h"

#define MARKS 1000
#define ALONE_S 30.0

struct outcome {
    double seconds, partner_share, warned_at;
};

/* The second half takes twice as long for each unit. The partner costs 30% while it runs. */
static struct outcome run_job(struct segment_times *history, double deadline_s, gsl_rng *random)
{
    struct deadline_run run = {.history = *history};
    struct outcome outcome = {.warned_at = NAN};
    double alone_s = 0, pace = gsl_ran_lognormal(random, 0, 0.01);
    for (int mark = 1; mark <= MARKS; mark++) {
        double loss =
            fmin(fmax(deadline_allowed_loss(&run, deadline_s - outcome.seconds), 0.02), 0.3);
        double step_s = ALONE_S / 1.5 / MARKS * (mark > MARKS / 2 ? 2 : 1) * pace *
                        gsl_ran_lognormal(random, 0, 0.1);
        alone_s += step_s;
        outcome.seconds += step_s / (1 - loss);
        outcome.partner_share += step_s / (1 - loss) * loss / 0.3;
        deadline_advance(&run, (double)mark / MARKS, alone_s);
        if (isnan(outcome.warned_at) && deadline_is_impossible(&run, deadline_s - outcome.seconds))
            outcome.warned_at = run.done;
    }
    assert_true(deadline_next_history(&run, history));
    outcome.partner_share /= outcome.seconds;
    return outcome;
}

static void deadlines_are_met_and_what_they_leave_goes_to_the_partner(void **state)
{
    (void)state;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    struct segment_times history = {0};
    for (int i = 0; i < 40; i++) {
        struct outcome tight = run_job(&history, 1.1 * ALONE_S, random);
        assert_true(tight.seconds <= 1.1 * ALONE_S && isnan(tight.warned_at));
        assert_true(i == 0 || tight.seconds > 1.07 * ALONE_S);
    }
    assert_true(run_job(&history, 2 * ALONE_S, random).partner_share > 0.99);
    assert_true(run_job(&history, 0.85 * ALONE_S, random).warned_at < 0.01);
    gsl_rng_free(random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deadlines_are_met_and_what_they_leave_goes_to_the_partner)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
