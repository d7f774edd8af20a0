/* Properties of replays of generated traces, on the tables of invented machines. */
#include "tests/unit/unit.h"

#include <math.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "model/replay/replay.h"
#include "tests/bench/site.h"

#define MAX_JOBS 2000
#define APPS 12

static struct replay_job jobs[MAX_JOBS];
static struct replay_outcome outcomes[MAX_JOBS];
static uint64_t draws;

static double uniform(double low, double high)
{
    return low + (high - low) * (double)(hash_mix(++draws) >> 11) * 0x1p-53;
}

/* Gain, sensitivity and pressure are related only loosely, and each pair has a residual. */
static struct speedups *invent_machine(void)
{
    struct speedups *table = speedups_create(APPS);
    double pressure[APPS];
    assert_non_null(table);
    for (int app = 0; app < APPS; app++)
        pressure[app] = uniform(0, 1);
    for (int app = 0; app < APPS; app++) {
        double sensitivity = 0.6 * pressure[app] * uniform(0.5, 1.5);
        double gain = sensitivity * pressure[app] + uniform(0, 0.15);
        for (int partner = 0; partner < APPS; partner++)
            speedups_add(table, app, partner,
                         exp(gain - sensitivity * pressure[partner] + uniform(-0.04, 0.04)));
    }
    speedups_complete(table);
    return table;
}

static struct replay_setup setup_of(int job_count, int nodes, const struct speedups *table)
{
    return (struct replay_setup){.jobs = jobs,
                                 .job_count = job_count,
                                 .speedups = table,
                                 .nodes = nodes,
                                 .limits = pairing_default_policy,
                                 .noise = 0.03,
                                 .seed = draws};
}

static void invent_mixed_jobs(const struct replay_setup *setup)
{
    double now_s = 0;
    for (int i = 0; i < setup->job_count; i++) {
        double run_s = round(exp(uniform(2, 9)));
        jobs[i] = (struct replay_job){
            .submit_s = now_s += round(uniform(0, 400)),
            .run_s = run_s,
            .limit_s = run_s * (int)uniform(1, 4),
            .nodes = (int)exp(uniform(0, log(setup->nodes + 1))),
            .app = (int)uniform(0, APPS),
        };
        if (setup->cpus_per_node && jobs[i].nodes == 1)
            jobs[i].cpus = (int)uniform(0, setup->cpus_per_node);
    }
}

static struct replay_metrics run(struct replay_setup setup, enum replay_policy policy)
{
    setup.policy = policy;
    assert_int_equal(replay_run(&setup, outcomes, NULL), 0);
    return replay_measure(&setup, outcomes);
}

static double nodes_held_at(const struct replay_setup *setup, double time_s)
{
    double held = 0;
    for (int i = 0; i < setup->job_count; i++)
        if (outcomes[i].start_s <= time_s && time_s < outcomes[i].end_s)
            held += jobs[i].cpus ? (double)jobs[i].cpus / setup->cpus_per_node : jobs[i].nodes;
    return held;
}

static void check_outcome(const struct replay_setup *setup, int job)
{
    double slowest = INFINITY, fastest = 0;
    for (int partner = SPEEDUPS_IDLE; partner < APPS; partner++) {
        double speedup = speedups_get(setup->speedups, jobs[job].app, partner);
        slowest = fmin(slowest, outcomes[job].striped ? speedup : 1);
        fastest = fmax(fastest, outcomes[job].striped ? speedup : 1);
    }
    double speed = jobs[job].run_s / (outcomes[job].end_s - outcomes[job].start_s);
    assert_true(speed > slowest - 1e-6 && speed < fastest + 1e-6);
    assert_true(outcomes[job].start_s >= jobs[job].submit_s);
    assert_false(outcomes[job].striped && (jobs[job].cpus || 2 * jobs[job].nodes > setup->nodes));
    assert_true(nodes_held_at(setup, outcomes[job].start_s) <= setup->nodes);
}

static void every_job_runs_once_at_a_possible_speed_on_nodes_that_exist(void **state)
{
    (void)state;
    for (int round = 0; round < 40; round++) {
        struct speedups *table = invent_machine();
        struct replay_setup setup = setup_of(150, 1 + round * round / 20, table);
        setup.cpus_per_node = 8;
        setup.backfill_interval_s = round % 3 == 0 ? 30 : 0;
        setup.limits.max_slowdown_pct = round % 4 == 0 ? 0 : 20;
        invent_mixed_jobs(&setup);
        for (int policy = 0; policy < REPLAY_POLICY_COUNT; policy++) {
            run(setup, policy);
            for (int job = 0; job < setup.job_count; job++)
                check_outcome(&setup, job);
        }
        speedups_destroy(table);
    }
}

/* EASY backfill as it is published, by counting nodes. */
struct easy {
    const struct replay_setup *setup;
    double starts[MAX_JOBS]; /* NAN while it waits */
    double now_s;
};

static int easy_free_at(const struct easy *easy, double time_s)
{
    int free_nodes = easy->setup->nodes;
    for (int i = 0; i < easy->setup->job_count; i++)
        if (easy->starts[i] + jobs[i].run_s > easy->now_s &&
            easy->starts[i] + jobs[i].limit_s > time_s)
            free_nodes -= jobs[i].nodes;
    return free_nodes;
}

static double easy_shadow_s(const struct easy *easy, int job)
{
    double shadow_s = INFINITY;
    for (int i = 0; i < easy->setup->job_count; i++) {
        double limit_s = easy->starts[i] + jobs[i].limit_s;
        if (limit_s > easy->now_s && easy_free_at(easy, limit_s) >= jobs[job].nodes)
            shadow_s = fmin(shadow_s, limit_s);
    }
    return shadow_s;
}

static void easy_pass(struct easy *easy)
{
    int first = -1;
    for (int i = 0; i < easy->setup->job_count && jobs[i].submit_s <= easy->now_s; i++) {
        if (!isnan(easy->starts[i]))
            continue;
        bool starts = jobs[i].nodes <= easy_free_at(easy, easy->now_s);
        if (starts && first >= 0) {
            double shadow_s = easy_shadow_s(easy, first);
            starts = easy->now_s + jobs[i].limit_s <= shadow_s ||
                     jobs[i].nodes <= easy_free_at(easy, shadow_s) - jobs[first].nodes;
        }
        if (starts)
            easy->starts[i] = easy->now_s;
        else if (first < 0)
            first = i;
    }
}

static void the_compact_policy_is_plain_easy_backfill(void **state)
{
    (void)state;
    static struct easy easy;
    for (int round = 0; round < 10; round++) {
        struct speedups *table = invent_machine();
        struct replay_setup setup = setup_of(100, 4 + 7 * round, table);
        invent_mixed_jobs(&setup);
        run(setup, REPLAY_COMPACT);
        easy = (struct easy){.setup = &setup};
        for (int i = 0; i < setup.job_count; i++)
            easy.starts[i] = NAN;
        while (isfinite(easy.now_s)) {
            easy_pass(&easy);
            double next_s = INFINITY;
            for (int i = 0; i < setup.job_count; i++) {
                double event_s =
                    isnan(easy.starts[i]) ? jobs[i].submit_s : easy.starts[i] + jobs[i].run_s;
                next_s = event_s > easy.now_s ? fmin(next_s, event_s) : next_s;
            }
            easy.now_s = next_s;
        }
        for (int i = 0; i < setup.job_count; i++)
            assert_true(outcomes[i].start_s == easy.starts[i]);
        speedups_destroy(table);
    }
}

static struct replay_setup full_queue(const struct speedups *table)
{
    for (int i = 0; i < MAX_JOBS; i++)
        jobs[i] = (struct replay_job){
            .run_s = uniform(600, 6000), .limit_s = 7200, .nodes = 2, .app = (int)uniform(0, APPS)};
    return setup_of(MAX_JOBS, 32, table);
}

static void learning_gets_most_of_the_oracles_lead_on_any_machine(void **state)
{
    (void)state;
    draws = 0;
    for (int machine = 0; machine < 4; machine++) {
        struct speedups *table = invent_machine();
        struct replay_setup setup = full_queue(table);
        setup.limits.max_defer_s = 12 * 3600; /* so that the choice of partner matters */
        double compact = 1 / run(setup, REPLAY_COMPACT).makespan_s;
        double learned = 1 / run(setup, REPLAY_LEARNED).makespan_s;
        double oracle = 1 / run(setup, REPLAY_ORACLE).makespan_s;
        assert_true(oracle > 1.05 * compact);
        if (learned - compact < 0.7 * (oracle - compact))
            fail_msg("machine %d: it got %.2f", machine, (learned - compact) / (oracle - compact));
        speedups_destroy(table);
    }
}

static void no_job_is_overtaken_without_bound(void **state)
{
    (void)state;
    struct speedups *table = invent_machine();
    run(full_queue(table), REPLAY_ORACLE);
    int most = 0;
    for (int i = 0; i < MAX_JOBS; i++) {
        int passed_by = 0;
        for (int later = i + 1; later < MAX_JOBS; later++)
            passed_by += outcomes[later].start_s < outcomes[i].start_s;
        most = MAX(most, passed_by);
    }
    /* When its deferral has ended, a job may still have to wait for an allowed partner. */
    assert_in_range(most, 1, 2 * PAIRING_MAX_OVERTAKES);
    speedups_destroy(table);
}

static void the_learner_knows_nothing_until_a_job_has_ended(void **state)
{
    (void)state;
    struct speedups *first = invent_machine(), *second = invent_machine();
    struct replay_setup setup = full_queue(first);
    bool at_once[100];
    setup.job_count = ARRAY_LENGTH(at_once);
    run(setup, REPLAY_LEARNED);
    for (int i = 0; i < setup.job_count; i++)
        at_once[i] = outcomes[i].start_s == 0;
    setup.speedups = second;
    run(setup, REPLAY_LEARNED);
    for (int i = 0; i < setup.job_count; i++)
        assert_int_equal(outcomes[i].start_s == 0, at_once[i]);
    speedups_destroy(first);
    speedups_destroy(second);
}

/* Every seventh combination of applications, sizes and load. tests/bench/sites runs them all. */
static void no_generated_site_is_worse_off_than_compact(void **state)
{
    (void)state;
    double best_turnaround = 1;
    for (int seed = 0; seed < SITE_MIXES * SITE_SIZES * SITE_LOADS; seed += 7) {
        struct site site = site_replay((uint64_t)seed, 1500, REPLAY_LEARNED);
        if (site.turnaround > 1.05 || site.makespan > 1.01)
            fail_msg("seed %d: turnaround %.3f, makespan %.3f", seed, site.turnaround,
                     site.makespan);
        best_turnaround = fmin(best_turnaround, site.turnaround);
    }
    assert_true(best_turnaround < 0.95);
}

static void jobs_smaller_than_a_node_share_it(void **state)
{
    (void)state;
    struct speedups *table = invent_machine();
    struct replay_setup setup = setup_of(9, 2, table);
    setup.cpus_per_node = 8;
    for (int i = 0; i < setup.job_count; i++)
        jobs[i] = (struct replay_job){.run_s = 100, .limit_s = 100, .nodes = 1, .cpus = 2};
    run(setup, REPLAY_LEARNED);
    for (int i = 0; i < setup.job_count; i++)
        assert_true(outcomes[i].start_s == (i < 8 ? 0 : 100));
    speedups_destroy(table);
}

static void missing_pairs_are_filled_in_conservatively(void **state)
{
    (void)state;
    struct speedups *table = speedups_create(3);
    speedups_add(table, 0, 1, 1.0);
    speedups_add(table, 0, 1, 1.44);
    speedups_add(table, 1, 0, 0.9);
    speedups_add(table, 1, 2, 1.5);
    speedups_add(table, 2, 0, 1.1);
    assert_int_equal(speedups_complete(table), 5);
    assert_float_equal(speedups_get(table, 0, 1), 1.2, 1e-6);
    assert_float_equal(speedups_get(table, 0, 0), 1, 1e-6);
    assert_float_equal(speedups_get(table, 0, 2), 1.2, 1e-6);
    assert_float_equal(speedups_get(table, 1, SPEEDUPS_IDLE), 1.5, 1e-6);
    speedups_destroy(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_job_runs_once_at_a_possible_speed_on_nodes_that_exist),
        cmocka_unit_test(the_compact_policy_is_plain_easy_backfill),
        cmocka_unit_test(learning_gets_most_of_the_oracles_lead_on_any_machine),
        cmocka_unit_test(no_job_is_overtaken_without_bound),
        cmocka_unit_test(the_learner_knows_nothing_until_a_job_has_ended),
        cmocka_unit_test(no_generated_site_is_worse_off_than_compact),
        cmocka_unit_test(jobs_smaller_than_a_node_share_it),
        cmocka_unit_test(missing_pairs_are_filled_in_conservatively),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
