/* Timing changes of frequency, on simulated cores. */
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "model/power/calibration.h"
#include "model/power/change_timer.h"
#include "model/power/dvfs_policy.h"

#define FLOOR_KHZ 1500000

struct core {
    double latency_ns, busy_khz, noise;
    bool ignores, lags;
    bool written, wanted, in_effect; /* whether each is the floor */
    double remaining_ns;
    unsigned short dice[3];
};

static int limit(void *context, bool lowered)
{
    struct core *core = context;
    core->wanted = !core->ignores && (core->lags ? core->written : lowered);
    core->written = lowered;
    core->remaining_ns = core->latency_ns * (0.7 + 0.6 * erand48(core->dice));
    return 0;
}

static double speed(void *context, int64_t ns)
{
    struct core *core = context;
    double old_share = fmin(core->remaining_ns / (double)ns, 1);
    double khz = old_share * (core->in_effect ? FLOOR_KHZ : core->busy_khz) +
                 (1 - old_share) * (core->wanted ? FLOOR_KHZ : core->busy_khz);
    core->remaining_ns = fmax(core->remaining_ns - (double)ns, 0);
    if (core->remaining_ns == 0)
        core->in_effect = core->wanted;
    return khz * (1 - core->noise * erand48(core->dice));
}

static struct calibration measure(struct core core)
{
    struct calibration result =
        calibration_measure(&(struct calibrated_core){limit, speed, &core}, FLOOR_KHZ);
    assert_false(core.written);
    return result;
}

static void the_latency_and_the_busy_frequency_are_found(void **state)
{
    (void)state;
    for (unsigned short seed = 0; seed < 200; seed++) {
        struct core core = {20e3 * pow(500, seed / 200.0), 2e6 + seed * 5e3, 0.005, .dice = {seed}};
        struct calibration found = measure(core);
        assert_int_equal(found.effect, LIMIT_WORKS);
        assert_true(fabs(found.latency_ns - core.latency_ns) < 0.3 * core.latency_ns + 60e3);
        assert_true(fabs(found.busy_khz / core.busy_khz - 1) < 0.01);
    }
}

static void a_limit_that_is_ignored_or_lags_is_refused_and_noise_is_no_result(void **state)
{
    (void)state;
    int unmeasured = 0;
    for (unsigned short seed = 0; seed < 50; seed++) {
        struct calibration found =
            measure((struct core){9e5, 2.5e6, 0.1, .ignores = true, .dice = {seed}});
        assert_contains(calibration_refusal(&found), "does not slow");
        found = measure((struct core){9e5, 2.5e6, 0.1, .lags = true, .dice = {seed}});
        assert_contains(calibration_refusal(&found), "one write late");
        found = measure((struct core){9e5, 2.5e6, 0.5, .dice = {seed}});
        unmeasured +=
            found.effect == LIMIT_UNMEASURED && found.latency_ns == FREQUENCY_ASSUMED_LATENCY_NS;
    }
    assert_true(unmeasured > 25);
}

static void the_top_is_what_a_busy_core_runs_at(void **state)
{
    (void)state;
    struct calibration found = {LIMIT_WORKS, 900000, 2800000};
    struct frequency_range intel = {.floor_khz = FLOOR_KHZ, .top_khz = 3900000};
    calibration_apply(&found, &intel);
    assert_int_equal(intel.top_khz, 2800000);
    struct frequency_range amd = {FLOOR_KHZ, 2250000, 0, 3, {2250000, 2000000, FLOOR_KHZ}};
    calibration_apply(&found, &amd);
    assert_int_equal(frequency_at_least(&amd, 2100000), 2800000);
    assert_true(fabs(frequency_stretch(&amd, 2000000, 1) - 0.4) < 1e-9);
}

static void a_rank_times_a_change_despite_interrupts_and_believes_it(void **state)
{
    (void)state;
    struct dvfs_policy *dvfs =
        dvfs_policy_create(&(struct dvfs_settings){.range.latency_ns = 20000});
    assert_non_null(dvfs);
    assert_int_equal(dvfs_policy_stats(dvfs).latency_ns, FREQUENCY_ASSUMED_LATENCY_NS);
    while (dvfs_policy_wants_latency(dvfs)) {
        struct change_timer timer = change_timer_start(1, 2000, 0.6);
        int64_t latency_ns = 0;
        for (int64_t i = 0; !latency_ns; i++)
            latency_ns =
                change_timer_add(&timer, 1 + i * 5000, i >= 503 || i % 50 < 2 ? 3200 : 2000);
        dvfs_policy_add_latency(dvfs, latency_ns);
    }
    assert_int_equal(dvfs_policy_stats(dvfs).latency_ns, 503 * 5000);
    dvfs_policy_destroy(dvfs);
}

/* Each of 4 nodes is 100 us late in a step of 5 ms: all in the same steps, or each in its own. */
static int64_t delay_of_job(bool together, bool compares)
{
    static struct node_delay nodes[4];
    struct delay_account ranks[4] = {0};
    memset(nodes, 0, sizeof nodes);
    for (int step = 1; step <= 200; step++) {
        int64_t now_ns = step * INT64_C(5000000);
        struct delay_slots own, merged = {0};
        struct delay_batch batches[4];
        for (int i = 0; i < 4; i++) {
            ranks[i].node = &nodes[i];
            ranks[i].nodes = 4;
            delay_charge(&ranks[i], now_ns, step % 4 == (together ? 0 : i) ? 100000 : 0);
        }
        for (int i = 0; compares && step % 10 == 0 && i < 4; i++) {
            batches[i] = delay_begin_comparison(&ranks[i], now_ns, &own);
            delay_slots_merge(&merged, &own);
        }
        for (int i = 0; compares && step % 10 == 0 && i < 4; i++)
            delay_end_comparison(&ranks[i], batches[i], &merged);
    }
    return delay_total_ns(&ranks[0], 200 * INT64_C(5000000)) / 100000;
}

static void delays_on_several_nodes_add_up_unless_they_are_known_to_overlap(void **state)
{
    (void)state;
    assert_int_equal(delay_of_job(true, true), 50);
    assert_int_equal(delay_of_job(false, true), 200);
    assert_int_equal(delay_of_job(false, false), 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latency_and_the_busy_frequency_are_found),
        cmocka_unit_test(a_limit_that_is_ignored_or_lags_is_refused_and_noise_is_no_result),
        cmocka_unit_test(the_top_is_what_a_busy_core_runs_at),
        cmocka_unit_test(a_rank_times_a_change_despite_interrupts_and_believes_it),
        cmocka_unit_test(delays_on_several_nodes_add_up_unless_they_are_known_to_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
