#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>

#include "common/util/hash.h"
#include "model/profile/profile.h"

#define OWNER 1000

static struct profiles *profiles;
static int64_t clock_s;

static int begin(void **state)
{
    (void)state;
    return (profiles = profiles_create()) ? 0 : -1;
}

static int end(void **state)
{
    (void)state;
    profiles_destroy(profiles);
    return 0;
}

static struct profile_key key_of(const char *name)
{
    return profile_key_make(OWNER, name, 64);
}

static struct traits traits_of(struct profile_key key, enum job_class declared)
{
    struct application app = profiles_recognise(profiles, &key, declared);
    return profiles_traits(profiles, &app);
}

static double speedup_of(struct profile_key key, struct profile_key partner)
{
    struct application own = profiles_recognise(profiles, &key, CLASS_UNKNOWN);
    struct application other = profiles_recognise(profiles, &partner, CLASS_UNKNOWN);
    return profiles_predict(profiles, &own, &other).speedup;
}

static void learn(struct profile_key key, struct run run)
{
    assert_int_equal(profiles_learn(profiles, &key, &run, NULL), 0);
}

static void pin(struct profile_key key, enum job_class class, double pressure)
{
    struct override override = {true, class, NAN, NAN, pressure};
    assert_int_equal(profiles_set_override(profiles, &key, &override), 0);
    profiles_refit(profiles);
}

/* A compact run of 100 s. */
static struct run summarised(double mpi_s, double slack_s, double misses)
{
    struct summary summary = {64, 100, mpi_s, slack_s, NAN, NAN, NAN, misses, NAN, NAN, NAN};
    return run_describe(RUN_COMPACT, ++clock_s, 100, &summary);
}

/* A run without counters, whose input shows in its MPI calls. */
static struct run timed(enum run_layout layout, const struct profile_key *partner, double input,
                        double speedup)
{
    struct summary summary = {
        64, 100 * input / speedup, 1, 1, 1000 * input, 1e6, NAN, NAN, NAN, NAN, NAN};
    struct run run = run_describe(layout, ++clock_s, summary.wall_s, &summary);
    run.exposure = run_of_speedup(0, partner ? profile_key_id(partner) : 0, 1).exposure;
    return run;
}

static void one_summary_gives_a_class_and_slack_is_not_network_load(void **state)
{
    (void)state;
    learn(key_of("streams"), summarised(5, 4, 5e9));
    learn(key_of("talks"), summarised(40, 5, 1e6));
    learn(key_of("waits"), summarised(60, 58, 1e6));
    assert_int_equal(traits_of(key_of("streams"), CLASS_UNKNOWN).class, CLASS_MEMORY);
    assert_int_equal(traits_of(key_of("talks"), CLASS_UNKNOWN).class, CLASS_NETWORK);
    assert_int_equal(traits_of(key_of("waits"), CLASS_UNKNOWN).class, CLASS_COMPUTE);
    assert_int_equal(traits_of(key_of("never ran"), CLASS_UNKNOWN).class, CLASS_UNKNOWN);
}

static void each_source_is_replaced_by_a_better_one(void **state)
{
    (void)state;
    struct profile_key key = key_of("app"), partner = key_of("partner");
    assert_int_equal(traits_of(key, CLASS_NETWORK).class_source, SOURCE_DECLARED);

    learn(key, summarised(1, 1, 1e6));
    assert_int_equal(traits_of(key, CLASS_NETWORK).class_source, SOURCE_SUMMARY);
    assert_int_equal(traits_of(key, CLASS_NETWORK).class, CLASS_COMPUTE);

    for (int i = 0; i < 4; i++) {
        learn(key, timed(RUN_COMPACT, NULL, 1, 1));
        learn(key, timed(RUN_LANE, NULL, 1, 1.7));
    }
    struct traits traits = traits_of(key, CLASS_NETWORK);
    assert_int_equal(traits.class_source, SOURCE_SPREAD);
    assert_int_equal(traits.class, CLASS_MEMORY);
    assert_float_equal(traits.gain.value, 1.7, 0.08);

    for (int i = 0; i < 4; i++)
        learn(key, timed(RUN_LANE, &partner, 1, 1.1));
    assert_int_equal(traits_of(key, CLASS_NETWORK).class_source, SOURCE_PAIRINGS);
    assert_float_equal(speedup_of(key, partner), 1.1, 0.05);

    pin(key, CLASS_COMPUTE, NAN);
    learn(key, timed(RUN_LANE, NULL, 1, 1.7));
    assert_int_equal(traits_of(key, CLASS_NETWORK).class, CLASS_COMPUTE);
    assert_int_equal(traits_of(key, CLASS_NETWORK).class_source, SOURCE_PINNED);
}

static void without_counters_a_declared_class_outranks_a_summary(void **state)
{
    (void)state;
    learn(key_of("app"), summarised(1, 1, NAN));
    assert_int_equal(traits_of(key_of("app"), CLASS_UNKNOWN).class, CLASS_COMPUTE);
    assert_int_equal(traits_of(key_of("app"), CLASS_MEMORY).class, CLASS_MEMORY);
}

static void a_bigger_input_is_not_taken_for_a_bad_partner(void **state)
{
    (void)state;
    struct profile_key key = key_of("app"), harmless = key_of("a"), harmful = key_of("b");
    for (int i = 0; i < 6; i++) {
        learn(key, timed(RUN_COMPACT, NULL, 1, 1));
        learn(key, timed(RUN_LANE, &harmless, 1.6, 1.2));
        learn(key, timed(RUN_LANE, &harmful, 1, 0.8));
    }
    assert_true(speedup_of(key, harmless) > speedup_of(key, harmful));
    assert_float_equal(speedup_of(key, harmful), 0.8, 0.05);

    for (int i = 0; i < 6; i++)
        learn(key, timed(RUN_COMPACT, NULL, 1.6, 1));
    assert_float_equal(speedup_of(key, harmless), 1.2, 0.06);
}

static void one_slow_run_without_a_summary_is_not_blamed_on_the_partner(void **state)
{
    (void)state;
    struct profile_key key = key_of("app"), partner = key_of("partner");
    struct run slow = run_describe(RUN_LANE, 2, 500, NULL);
    slow.exposure = run_of_speedup(0, profile_key_id(&partner), 1).exposure;
    double before = speedup_of(key, partner);
    learn(key, run_describe(RUN_COMPACT, 1, 100, NULL));
    learn(key, slow);
    assert_float_equal(speedup_of(key, partner), before, 0.01);
}

static void shutters_give_the_sensitivity_without_any_compact_run(void **state)
{
    (void)state;
    struct profile_key key = key_of("app"), partner = key_of("partner");
    pin(partner, CLASS_MEMORY, 1);
    for (int input = 1; input < 6; input++) {
        struct run run = timed(RUN_LANE, &partner, input, 1);
        run.lost_share = 0.4;
        learn(key, run);
    }
    assert_float_equal(traits_of(key, CLASS_UNKNOWN).sensitivity.value, -log(0.6), 0.03);
}

/* `uid` reports, from many profiles, that `partner` halves its speed. */
static void report_slowdown(uint32_t uid, struct profile_key partner)
{
    for (uint32_t size = 1; size < 40; size++) {
        struct profile_key key = profile_key_make(uid, "reporter", size);
        learn(key, run_of_speedup(0, 0, 1.5));
        learn(key, run_of_speedup(0, profile_key_id(&partner), 0.5));
    }
}

static void one_user_cannot_change_the_profile_of_another(void **state)
{
    (void)state;
    struct profile_key key = key_of("app");
    learn(key, summarised(1, 1, 1e6));
    struct traits before = traits_of(key, CLASS_UNKNOWN);

    learn(profile_key_make(OWNER + 1, "app", 64), summarised(1, 1, 5e9));
    report_slowdown(OWNER + 1, key);
    profiles_refit(profiles);
    struct traits after = traits_of(key, CLASS_UNKNOWN);
    assert_int_equal(after.class, before.class);
    assert_true(after.pressure.value == before.pressure.value);
    assert_true(after.gain.value == before.gain.value);
}

static void one_user_cannot_evict_the_profiles_of_another(void **state)
{
    (void)state;
    struct profile_key key = key_of("app"), first = profile_key_make(OWNER + 1, "flood", 1);
    learn(key, summarised(1, 1, 1e6));
    for (uint32_t size = 1; size <= PROFILES_MAX_PER_USER + 5; size++)
        learn(profile_key_make(OWNER + 1, "flood", size), summarised(1, 1, 1e6));
    assert_int_equal(profiles_count(profiles), PROFILES_MAX_PER_USER + 1);
    assert_non_null(profiles_find(profiles, profile_key_id(&key)));
    assert_null(profiles_find(profiles, profile_key_id(&first)));
}

static void a_profile_for_any_user_applies_until_there_is_a_better_one(void **state)
{
    (void)state;
    struct profile_key wide = profile_key_make(PROFILE_ANY_USER, "app", PROFILE_ANY_SIZE);
    struct override imported = {false, CLASS_NETWORK, NAN, NAN, NAN};
    assert_int_equal(profiles_set_override(profiles, &wide, &imported), 0);
    profiles_refit(profiles);
    assert_int_equal(traits_of(key_of("app"), CLASS_UNKNOWN).class, CLASS_NETWORK);
    assert_int_equal(traits_of(key_of("other"), CLASS_UNKNOWN).class, CLASS_UNKNOWN);

    for (int i = 0; i < 4; i++) {
        learn(key_of("app"), timed(RUN_COMPACT, NULL, 1, 1));
        learn(key_of("app"), timed(RUN_LANE, NULL, 1, 1));
    }
    assert_int_equal(traits_of(key_of("app"), CLASS_UNKNOWN).class, CLASS_COMPUTE);
    pin(wide, CLASS_MEMORY, NAN);
    assert_int_equal(traits_of(key_of("app"), CLASS_UNKNOWN).class, CLASS_MEMORY);
}

/* No application here ever runs compact or alone, and each has a user of its own. */
static void pressures_are_found_from_pairings_alone_and_do_not_drift(void **state)
{
    (void)state;
    enum {
        APPS = 10
    };
    struct profile_key keys[APPS];
    for (int i = 0; i < APPS; i++)
        keys[i] = profile_key_make((uint32_t)i, "app", 64);
    for (uint64_t draw = 1; draw <= 3000; draw++) {
        int own = (int)(hash_mix(draw) % APPS), other = (int)(hash_mix(~draw) % APPS);
        double speedup = exp((0.1 + 0.05 * own) * (own - other) / (APPS - 1));
        learn(keys[own], timed(RUN_LANE, &keys[other], 1, speedup));
    }
    for (int round = 0; round < 5; round++)
        profiles_refit(profiles);
    for (int i = 0; i < APPS; i++)
        assert_float_equal(traits_of(keys[i], CLASS_UNKNOWN).pressure.value, i / (APPS - 1.0), 0.2);
    assert_int_equal(traits_of(keys[1], CLASS_UNKNOWN).class, CLASS_COMPUTE);
    assert_int_equal(traits_of(keys[APPS - 2], CLASS_UNKNOWN).class, CLASS_MEMORY);
}

static void a_name_is_cut_between_characters_and_cannot_steer_a_terminal(void **state)
{
    (void)state;
    char name[128] = "";
    for (size_t i = 0; i < 40; i++)
        memcpy(name + 2 * i, "é", sizeof "é");
    assert_string_equal(key_of(name).name, name + 18);
    assert_string_equal(key_of("a\033[2J\nb").name, "a?[2J?b");
}

static void keys_that_share_an_id_do_not_share_a_profile(void **state)
{
    (void)state;
    /* A name of one byte hashes to hash_mix() of it, and the user and size are added to that. */
    uint64_t rest = hash_mix('a') - hash_mix('b');
    struct profile_key first = profile_key_make(0, "a", 0);
    struct profile_key second = profile_key_make((uint32_t)(rest >> 32), "b", (uint32_t)rest);
    assert_int_equal(profile_key_id(&first), profile_key_id(&second));

    struct run fast = run_of_speedup(0, 0, 1.5), slow = run_of_speedup(0, 0, 0.5);
    assert_int_equal(profiles_learn(profiles, &first, &fast, NULL), 0);
    assert_int_equal(profiles_learn(profiles, &second, &slow, NULL), -1);
    assert_int_equal(profiles_at(profiles, 0)->run_count, 1);
    assert_null(profiles_find(profiles, profiles_recognise(profiles, &second, CLASS_UNKNOWN).id));
}

#define profile_test(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        profile_test(one_summary_gives_a_class_and_slack_is_not_network_load),
        profile_test(each_source_is_replaced_by_a_better_one),
        profile_test(without_counters_a_declared_class_outranks_a_summary),
        profile_test(a_bigger_input_is_not_taken_for_a_bad_partner),
        profile_test(one_slow_run_without_a_summary_is_not_blamed_on_the_partner),
        profile_test(shutters_give_the_sensitivity_without_any_compact_run),
        profile_test(one_user_cannot_change_the_profile_of_another),
        profile_test(keys_that_share_an_id_do_not_share_a_profile),
        profile_test(one_user_cannot_evict_the_profiles_of_another),
        profile_test(a_profile_for_any_user_applies_until_there_is_a_better_one),
        profile_test(pressures_are_found_from_pairings_alone_and_do_not_drift),
        cmocka_unit_test(a_name_is_cut_between_characters_and_cannot_steer_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
