#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

#include <gsl/gsl_randist.h>

#include "model/balance/shares.h"

#define MOST_RANKS 512

/* Ranks that follow the model's advice. */
struct job {
    int ranks;
    double noise;
    gsl_rng *random;
    double speed[MOST_RANKS];
    double work[MOST_RANKS];
    struct rate_estimate rate[MOST_RANKS];
};

static struct job *job_create(int ranks, double noise, unsigned long seed)
{
    struct job *job = calloc(1, sizeof(*job));

    assert_non_null(job);
    job->ranks = ranks;
    job->noise = noise;
    job->random = gsl_rng_alloc(gsl_rng_mt19937);
    gsl_rng_set(job->random, seed);
    for (int rank = 0; rank < ranks; rank++) {
        job->speed[rank] = 1;
        job->work[rank] = 1.0 / ranks;
    }
    return job;
}

static void job_destroy(struct job *job)
{
    gsl_rng_free(job->random);
    free(job);
}

static bool step_moves(struct job *job)
{
    double sums[SHARE_TERMS] = {0};
    bool move = false;

    for (int rank = 0; rank < job->ranks; rank++) {
        double luck = gsl_ran_lognormal(job->random, 0, job->noise);
        double terms[SHARE_TERMS];

        rate_estimate_add(&job->rate[rank], job->work[rank],
                          job->work[rank] / job->speed[rank] * luck);
        share_terms(&job->rate[rank], job->work[rank], terms);
        for (int term = 0; term < SHARE_TERMS; term++)
            sums[term] += terms[term];
    }
    for (int rank = 0; rank < job->ranks; rank++)
        move |= share_is_excessive(&job->rate[rank], job->work[rank], sums);
    for (int rank = 0; move && rank < job->ranks; rank++) {
        job->work[rank] = share_due(&job->rate[rank], sums);
        rate_estimate_expect_move(&job->rate[rank]);
    }
    return move;
}

static int moves_in(struct job *job, int steps)
{
    int moves = 0;

    while (steps-- > 0)
        moves += step_moves(job);
    return moves;
}

/* The step's time without noise, over the best possible. */
static double excess(const struct job *job)
{
    double longest = 0;
    double speed = 0;

    for (int rank = 0; rank < job->ranks; rank++) {
        longest = fmax(longest, job->work[rank] / job->speed[rank]);
        speed += job->speed[rank];
    }
    return longest * speed - 1;
}

static void a_slow_rank_gets_its_due_after_three_steps_and_in_one_move(void **state)
{
    (void)state;
    struct job *job = job_create(2, 0, 1);

    job->speed[1] = 0.5;
    assert_int_equal(moves_in(job, 2), 0);
    assert_int_equal(moves_in(job, 1), 1);
    assert_float_equal(job->work[0], 2.0 / 3, 1e-6);
    assert_float_equal(job->work[1], 1.0 / 3, 1e-6);
    assert_int_equal(moves_in(job, 100), 0);
    job_destroy(job);
}

static void noise_alone_almost_never_moves_data(void **state)
{
    (void)state;
    static const int sizes[] = {2, 16, MOST_RANKS};
    static const double noises[] = {0.01, 0.05, 0.2};

    for (int size = 0; size < 3; size++) {
        for (int noise = 0; noise < 3; noise++) {
            int runs = 1 + 64 / sizes[size];
            int moves = 0;

            for (int seed = 1; seed <= runs; seed++) {
                struct job *job = job_create(sizes[size], noises[noise], seed);
                moves += moves_in(job, 200);
                job_destroy(job);
            }
            assert_in_range(moves, 0, runs * 200 / 1000);
        }
    }
}

static void a_stall_of_two_steps_moves_nothing(void **state)
{
    (void)state;
    struct job *job = job_create(4, 0.01, 1);

    moves_in(job, 10);
    job->speed[2] = 0.1;
    assert_int_equal(moves_in(job, 2), 0);
    job->speed[2] = 1;
    assert_int_equal(moves_in(job, 30), 0);
    job_destroy(job);
}

static void shares_follow_a_rank_that_slows_and_recovers(void **state)
{
    (void)state;
    for (int seed = 1; seed <= 50; seed++) {
        struct job *job = job_create(8, 0.01, seed);

        moves_in(job, 30);
        job->speed[3] = 0.5;
        assert_in_range(moves_in(job, 10), 1, 2);
        assert_true(excess(job) < 0.05);
        job->speed[3] = 1;
        assert_in_range(moves_in(job, 10), 1, 2);
        assert_true(excess(job) < 0.05);
        job_destroy(job);
    }
}

static void a_rank_without_work_is_given_none(void **state)
{
    (void)state;
    struct job *job = job_create(3, 0, 1);

    job->work[0] = 0;
    job->speed[1] = 3;
    assert_int_equal(moves_in(job, 10), 1);
    assert_true(job->work[0] == 0);
    assert_float_equal(job->work[1], 0.75, 1e-6);
    job_destroy(job);
}

static void nothing_moves_while_some_rank_is_not_timed(void **state)
{
    (void)state;
    struct job *job = job_create(3, 0, 1);

    job->speed[0] = INFINITY;
    job->speed[1] = 0.1;
    assert_int_equal(moves_in(job, 10), 0);
    job_destroy(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_rank_gets_its_due_after_three_steps_and_in_one_move),
        cmocka_unit_test(noise_alone_almost_never_moves_data),
        cmocka_unit_test(a_stall_of_two_steps_moves_nothing),
        cmocka_unit_test(shares_follow_a_rank_that_slows_and_recovers),
        cmocka_unit_test(a_rank_without_work_is_given_none),
        cmocka_unit_test(nothing_moves_while_some_rank_is_not_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
