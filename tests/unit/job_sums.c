#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

#include "model/analysis/lane_gain.h"

#define TRIALS 400
#define RUNS 120

static unsigned short seed[3] = {7, 8, 9};

static double normal(void)
{
    return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

static void count_slowed(const struct timed_run *run, struct interval slowdown, void *count)
{
    (void)run, (void)slowdown;
    ++*(int *)count;
}

/* Six applications with two inputs each. Every third run is on lanes. Returns the true gain. */
static double invent_runs(struct timed_run runs[RUNS], double speedup, double noise,
                          enum run_basis basis, struct job_sums *sums)
{
    double gain_s = 0;
    for (int i = 0; i < RUNS; i++) {
        int application = i / 20, input = 1 + i / 10 % 2;
        bool on_lanes = i % 3 == 0;
        double elapsed_s = 1000.0 * input * exp(noise * normal()) / (on_lanes ? speedup : 1);
        runs[i] = (struct timed_run){(uint64_t)application,
                                     on_lanes ? sums : NULL,
                                     sums,
                                     (float)input,
                                     (float)(1 / elapsed_s),
                                     64,
                                     (float)elapsed_s,
                                     basis};
        gain_s += on_lanes ? 64 * elapsed_s * (speedup - 1) : 0;
    }
    return gain_s;
}

static void the_interval_of_a_gain_holds_the_truth(void **state)
{
    (void)state;
    static const double speedups[] = {0.8, 1, 1.25};
    for (int i = 0; i < 3; i++) {
        int held = 0, clear = 0, slowed = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            struct timed_run runs[RUNS];
            struct job_sums sums = {0}, total = {0};
            double truth_s = invent_runs(runs, speedups[i], 0.04, BASIS_SAME_WORK, &sums);
            lane_gain_add(runs, RUNS, &total, count_slowed, &slowed);
            struct interval gain = job_sums_gain_s(&total);
            assert_true(total.compared_jobs == RUNS / 3 && sums.gain_s == total.gain_s);
            held += gain.low <= truth_s && truth_s <= gain.high;
            clear += gain.low > 0 || gain.high < 0;
        }
        assert_true(held > 0.93 * TRIALS);
        assert_true(speedups[i] == 1 ? clear < 0.07 * TRIALS : clear == TRIALS);
        double slowed_share = slowed / (TRIALS * RUNS / 3.0);
        assert_true(speedups[i] < 1 ? slowed_share > 0.7 : slowed_share < 0.01);
    }
}

static void run_times_of_unknown_inputs_are_not_compared(void **state)
{
    (void)state;
    struct timed_run runs[RUNS];
    struct job_sums sums = {0}, total = {0};
    invent_runs(runs, 1, 1.5, BASIS_TIME, &sums);
    lane_gain_add(runs, RUNS, &total, count_slowed, &(int){0});
    assert_true(isnan(job_sums_gain_s(&total).value));
}

static void the_interval_of_an_efficiency_holds_that_of_all_jobs(void **state)
{
    (void)state;
    int held = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct job_sums some = {0}, all = {0};
        for (int job = 0; job < 100; job++) {
            double elapsed_s = 100 + 900 * erand48(seed), share = erand48(seed);
            struct summary summary = {.allocated_cpu_s = 8 * elapsed_s,
                                      .slack_cpu_s = 8 * elapsed_s * (1 - share),
                                      .working_cpu_s = 8 * elapsed_s * share};
            job_sums_add(&all, 8, elapsed_s, false, &summary);
            job_sums_add(&some, 8, elapsed_s, false, job % 5 == 0 ? &summary : NULL);
        }
        struct interval truth = job_sums_cpu_efficiency(&all),
                        guess = job_sums_cpu_efficiency(&some);
        assert_true(truth.high - truth.low < 1e-9);
        assert_true(job_sums_waiting_s(&some).low <= job_sums_waiting_s(&all).value);
        held += guess.low <= truth.value && truth.value <= guess.high;
    }
    assert_true(held > 0.92 * TRIALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_of_a_gain_holds_the_truth),
        cmocka_unit_test(run_times_of_unknown_inputs_are_not_compared),
        cmocka_unit_test(the_interval_of_an_efficiency_holds_that_of_all_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
