#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>

#include "common/util/array.h"
#include "model/profile/miss_scale.h"

#define INSTRUCTIONS 4e11
#define OUTLIER_UID 99

/* From Breslow's dissertation, section 2.4, which gives EP's as "almost no" misses. */
static const struct {
    const char *name;
    double misses_per_ki;
    enum job_class class;
} published[] = {{"ep", 0.01, CLASS_COMPUTE},
                 {"ft", 0.48, CLASS_COMPUTE},
                 {"milc", 1.7, CLASS_MEMORY},
                 {"mg", 2.7, CLASS_MEMORY},
                 {"cg", 5.7, CLASS_MEMORY}};

static struct profiles *profiles;

static int begin(void **state)
{
    (void)state;
    profiles = profiles_create();
    return 0;
}

static int end(void **state)
{
    (void)state;
    profiles_destroy(profiles);
    return 0;
}

static void learn(uint32_t uid, const char *name, enum run_layout layout, double misses_per_ki)
{
    struct profile_key key = profile_key_make(uid, name, 64);
    struct summary summary = {64, 100, 2, 1, NAN, NAN, INSTRUCTIONS, 0, NAN, NAN, NAN};
    summary.misses = misses_per_ki * INSTRUCTIONS / 1000;
    struct run run = run_describe(layout, 1, 100, &summary);
    assert_int_equal(profiles_learn(profiles, &key, &run, NULL), 0);
}

static enum job_class class_of(uint32_t uid, const char *name)
{
    struct profile_key key = profile_key_make(uid, name, 64);
    struct application app = profiles_recognise(profiles, &key, CLASS_UNKNOWN);
    return profiles_traits(profiles, &app).class;
}

static void learn_published(double factor)
{
    for (uint32_t i = 0; i < ARRAY_LENGTH(published); i++)
        learn(i, published[i].name, RUN_COMPACT, factor * published[i].misses_per_ki);
}

static void assert_published_classes(void)
{
    for (uint32_t i = 0; i < ARRAY_LENGTH(published); i++)
        assert_int_equal(class_of(i, published[i].name), published[i].class);
}

static void milc_is_memory_bound_from_its_first_run_in_any_layout(void **state)
{
    (void)state;
    learn(1, "compact", RUN_COMPACT, 1.7);
    learn(1, "beside gtc", RUN_LANE, 1.03);
    learn(1, "spread", RUN_LANE, 0.58);
    learn(1, "ft", RUN_LANE, 0.48);
    assert_int_equal(class_of(1, "compact"), CLASS_MEMORY);
    assert_int_equal(class_of(1, "beside gtc"), CLASS_MEMORY);
    assert_int_equal(class_of(1, "spread"), CLASS_MEMORY);
    assert_int_equal(class_of(1, "ft"), CLASS_COMPUTE);
}

static void classes_hold_with_ten_times_fewer_or_more_misses_and_one_users_outliers(void **state)
{
    static const double factors[] = {1, 0.1, 10}, outliers[] = {NAN, 0, 900};
    for (size_t i = 0; i < ARRAY_LENGTH(factors) * ARRAY_LENGTH(outliers); i++) {
        double outlier = outliers[i / ARRAY_LENGTH(factors)];
        begin(state);
        learn_published(factors[i % ARRAY_LENGTH(factors)]);
        for (int k = 0; k < 100 && !isnan(outlier); k++) {
            char name[16];
            snprintf(name, sizeof name, "odd%d", k);
            learn(OUTLIER_UID, name, RUN_COMPACT, outlier);
        }
        assert_published_classes();
        profiles_refit(profiles);
        assert_published_classes();
        end(state);
    }
}

static void a_site_of_mostly_one_class_keeps_the_published_threshold(void **state)
{
    for (uint32_t uid = 0; uid < 8; uid++)
        learn(uid, "app", RUN_COMPACT, uid < 7 ? 0.06 * (uid + 1) + 0.06 : 1.7);
    assert_float_equal(miss_scale_of(profiles), 1, 0);
    end(state);
    begin(state);
    for (uint32_t uid = 0; uid < 8; uid++)
        learn(uid, "app", RUN_COMPACT, uid < 7 ? 5.7 : 1.7);
    assert_float_equal(miss_scale_of(profiles), 1, 0);
}

static void measured_gains_tell_a_compute_bound_site_from_a_machine_with_few_misses(void **state)
{
    (void)state;
    for (uint32_t uid = 1; uid <= 4; uid++)
        learn(uid, "app", RUN_COMPACT, 0.12 * uid);
    assert_int_equal(class_of(2, "app"), CLASS_MEMORY);
    for (int i = 0; i < 4; i++) {
        learn(4, "app", RUN_LANE, 0.3);
        learn(4, "app", RUN_COMPACT, 0.48);
    }
    learn(3, "app", RUN_COMPACT, 0.36);
    for (uint32_t uid = 1; uid <= 4; uid++)
        assert_int_equal(class_of(uid, "app"), CLASS_COMPUTE);
}

#define profiles_test(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        profiles_test(milc_is_memory_bound_from_its_first_run_in_any_layout),
        cmocka_unit_test(classes_hold_with_ten_times_fewer_or_more_misses_and_one_users_outliers),
        profiles_test(a_site_of_mostly_one_class_keeps_the_published_threshold),
        profiles_test(measured_gains_tell_a_compute_bound_site_from_a_machine_with_few_misses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
