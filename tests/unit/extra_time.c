#include "tests/unit/unit.h"

#include <math.h>

#include "model/sched/extra_time.h"

#define NO_CAP 1000000
#define START 1700000000L

static const struct traits unknown = {0};

static struct sched_job job_of(struct profiles *profiles, const char *name, double gain,
                               double sensitivity, double pressure)
{
    struct profile_key key = profile_key_make(1, name, 8);
    struct override pin = {true, CLASS_UNKNOWN, gain, sensitivity, pressure};
    if (!isnan(gain))
        assert_int_equal(profiles_set_override(profiles, &key, &pin), 0);
    profiles_refit(profiles);
    return (struct sched_job){.app = profiles_recognise(profiles, &key, CLASS_MEMORY)};
}

static void a_known_pair_costs_what_it_loses_against_compact(void **state)
{
    (void)state;
    struct profiles *profiles = profiles_create();
    struct sched_job heavy = job_of(profiles, "heavy", 1.6, 0.4, 1);
    struct sched_job light = job_of(profiles, "light", 1, 0.1, 0);
    struct sched_job new = job_of(profiles, "new", NAN, NAN, NAN);
    assert_float_equal(extra_time_cost(profiles, &heavy, &heavy), 0, 0);
    assert_float_equal(extra_time_cost(profiles, &light, &heavy), 1 - exp(-0.1), 1e-3);
    /* A declared class is not knowledge. */
    assert_float_equal(extra_time_cost(profiles, &new, &light), 1.0 / 3, 1e-6);
    assert_float_equal(extra_time_cost(profiles, &light, &new), 1.0 / 3, 1e-6);
    light.protect_pct = 5;
    light.min_share = 0.25;
    assert_float_equal(extra_time_cost(profiles, &heavy, &light), 0.6, 1e-3);
    profiles_destroy(profiles);
}

static void each_moment_counts_once_for_the_costliest_partner(void **state)
{
    (void)state;
    struct partner_cost partners[] = {{START + 600, 0.1}, {START + 300, 0.4}, {START, 0.2}};
    struct job_state once = job_state_blank(), often = once;
    extra_time_count(&once, partners, 0, START + 1000);
    assert_true(once.paired_s == 0 && extra_time_due_min(&once, &unknown, NULL, 50) == 0);
    extra_time_count(&once, partners, 3, START + 1000);
    assert_true(once.paired_s == 1000 && once.lost_s == 60 + 280);

    for (long now = START - 100; now <= START + 1000; now += 100)
        extra_time_count(&often, partners, 3, now);
    extra_time_count(&often, partners, 3, START + 500); /* the clock was set back */
    extra_time_count(&often, partners, 3, START + 1000);
    assert_true(often.paired_s == once.paired_s && often.lost_s == once.lost_s);

    /* After a suspension. */
    extra_time_count(&once, &(struct partner_cost){START + 9000, 0.5}, 1, START + 9100);
    assert_true(once.paired_s == 1100 && once.lost_s == 390);
}

static void the_policy_caps_the_time_and_a_measurement_replaces_it(void **state)
{
    (void)state;
    struct job_state job = {.paired_s = 6000, .lost_s = 2000};
    assert_int_equal(extra_time_due_min(&job, &unknown, NULL, 50), 34);
    assert_int_equal(extra_time_due_min(&job, &unknown, NULL, 10), 10);
    assert_int_equal(extra_time_due_min(&job, &unknown, NULL, 0), 0);

    struct sharing_usage usage = {.shared_s = 5000};
    assert_int_equal(extra_time_due_min(&job, &unknown, &usage, 50), 34);
    usage.slowdown = (struct slowdown){.known = true, .degradation = 0.1};
    assert_int_equal(extra_time_due_min(&job, &unknown, &usage, 50), 10);
    struct traits gains = {.gain = {1.3, 0.9, SOURCE_SPREAD}};
    assert_int_equal(extra_time_due_min(&job, &gains, &usage, 50), 0);
    usage.slowdown.degradation = 0.8;
    assert_int_equal(extra_time_due_min(&job, &unknown, &usage, 50), 50);
    usage.slowdown.degradation = 0;
    usage.shared_s = 1500;
    assert_int_equal(extra_time_due_min(&job, &unknown, &usage, 50), 25);

    job.lost_s = 5000;
    usage = (struct sharing_usage){.shared_s = 6000, .withheld_s = 600};
    assert_int_equal(extra_time_due_min(&job, &unknown, &usage, 90), 40);
}

static void a_grant_is_capped_and_can_be_taken_out_again(void **state)
{
    (void)state;
    struct job_state job = job_state_blank();
    assert_int_equal(extra_time_grant(&job, 20, 100, 90), 100);
    assert_true(job.extension_min == 0 && extra_time_plain_limit_min(&job, 100) == 100);
    assert_int_equal(extra_time_grant(&job, 20, 100, 105), 105);
    assert_int_equal(extra_time_grant(&job, 20, 105, NO_CAP), 120);
    assert_int_equal(extra_time_grant(&job, 10, 120, NO_CAP), 120);
    assert_true(job.extension_min == 20 && extra_time_plain_limit_min(&job, 120) == 100);
    /* The user lowers the limit, or an administrator adds an hour. */
    assert_int_equal(extra_time_plain_limit_min(&job, 30), 30);
    assert_int_equal(extra_time_grant(&job, 21, 180, NO_CAP), 181);
    assert_int_equal(extra_time_plain_limit_min(&job, 181), 160);
}

static void time_from_an_earlier_release_is_not_given_twice(void **state)
{
    (void)state;
    struct job_state job;
    assert_true(job_state_parse("weft=1,layout:stripe,class:memory,grace_min:3,cpus:8", &job));
    assert_int_equal(extra_time_plain_limit_min(&job, 10), 10);
    assert_int_equal(extra_time_grant(&job, 3, 10, NO_CAP), 10);
    assert_int_equal(extra_time_grant(&job, 4, 10, NO_CAP), 14);
    assert_true(job.extension_min == 4 && job.plain_limit_min == 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_pair_costs_what_it_loses_against_compact),
        cmocka_unit_test(each_moment_counts_once_for_the_costliest_partner),
        cmocka_unit_test(the_policy_caps_the_time_and_a_measurement_replaces_it),
        cmocka_unit_test(a_grant_is_capped_and_can_be_taken_out_again),
        cmocka_unit_test(time_from_an_earlier_release_is_not_given_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
