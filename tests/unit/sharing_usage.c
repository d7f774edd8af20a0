#include "tests/unit/unit.h"

#include <math.h>

#include "common/util/array.h"
#include "model/interference/price.h"
#include "model/profile/run.h"

static const struct sharing_usage slowed = {
    .shared_s = 1800,
    .charge = 0.64,
    .basis = PROGRESS_INSTRUCTIONS,
    .slowdown = {true, 950, 0.2, 0.19, 0.21},
};

static void each_key_is_read_into_its_member(void **state)
{
    (void)state;
    struct sharing_usage usage;
    assert_int_equal(
        sharing_usage_parse("weft_sharing=1,shared_s:90,charge:0.5,basis:cpu-time,samples:9,"
                            "slowdown:0.2,low:0.1,high:0.3,withheld_s:1,promise:2,"
                            "protected_s:3,lost_s:4,intervals:6,kept:5,partner_s:7,controls:8",
                            &usage, NULL),
        1);
    const struct slowdown *slowdown = &usage.slowdown;
    const struct qos_record *qos = &usage.qos;
    assert_true(usage.shared_s == 90 && usage.charge == 0.5 && usage.withheld_s == 1);
    assert_true(usage.basis == PROGRESS_CPU_TIME && slowdown->known && slowdown->samples == 9);
    assert_true(slowdown->degradation == 0.2 && slowdown->low == 0.1 && slowdown->high == 0.3);
    assert_true(qos->percent == 2 && qos->protected_s == 3 && qos->lost_s == 4);
    assert_true(qos->intervals == 6 && qos->intervals_kept == 5);
    assert_true(qos->partner_withheld_s == 7 && qos->controls == 8);
}

static void the_word_may_end_at_a_semicolon_a_quote_or_a_carriage_return(void **state)
{
    (void)state;
    for (const char *end = ";\"\r"; *end; end++) {
        char comment[] = "weft_sharing=1,shared_s:3,charge:1,basis:none,samples:2?note";
        *strchr(comment, '?') = *end;
        struct sharing_usage usage;
        assert_int_equal(sharing_usage_parse(comment, &usage, NULL), 1);
        assert_int_equal(usage.slowdown.samples, 2);
        assert_false(sharing_usage_has_estimate(&usage));
    }
}

static void a_damaged_word_is_refused_by_field(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"weft_sharing=2,shared_s:3", "version '2'"},
        {"weft_sharing=1", "shared_s is missing"},
        {"weft_sharing=1,shared_s:-3", "shared_s"},
        {"weft_sharing=1,shared_s:3,charge:0", "charge"},
        {"weft_sharing=1,shared_s:3,charge:nan", "charge"},
        {"weft_sharing=1,shared_s:3,charge", "charge"},
        {"weft_sharing=1,shared_s:3,charge:1,basis:none,samples:9,slowdown:0.1", "low is missing"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct sharing_usage usage;
        struct errmsg err;
        assert_int_equal(sharing_usage_parse(cases[i][0], &usage, &err), -1);
        assert_contains(err.text, cases[i][1]);
    }
}

static void only_the_time_with_a_partner_is_discounted(void **state)
{
    (void)state;
    assert_float_equal(price_charge(&slowed, 100), 0.64, 1e-6);
    assert_float_equal(price_of_job(10, 3600, &slowed), 5 + 5 * 0.64, 1e-6);
    assert_float_equal(price_of_job(10, 900, &slowed), 2.5 * 0.64, 1e-6);
    assert_float_equal(price_of_job(10, 3600, &(struct sharing_usage){.shared_s = 60}), 10, 1e-6);
}

static void a_job_never_pays_more_than_usual(void **state)
{
    (void)state;
    struct sharing_usage usage = slowed;
    usage.slowdown.degradation = -0.02;
    assert_true(price_charge(&usage, 100) == 1);
}

static void an_estimate_earns_no_more_than_the_cap_but_throttling_always_counts(void **state)
{
    (void)state;
    struct sharing_usage usage = slowed;
    assert_float_equal(price_charge(&usage, 0), 1, 1e-6);
    assert_float_equal(price_charge(&usage, 10), 0.9, 1e-6);
    assert_float_equal(price_charge(&usage, 50), 0.64, 1e-6);
    usage.withheld_s = 900;
    assert_float_equal(price_charge(&usage, 0), 0.25, 1e-6);
    assert_float_equal(price_charge(&usage, 100), 0.16, 1e-6);
}

static void profiles_learn_only_from_sure_and_unthrottled_runs(void **state)
{
    (void)state;
    struct sharing_usage vague = slowed;
    vague.slowdown.high = 0.6;
    struct sharing_usage throttled = slowed;
    throttled.withheld_s = 1;
    const struct exposure half_the_time = {{{.partner = 1, .share = 0.5}}};
    assert_true(fabs(run_lost_share(&half_the_time, &slowed) - 0.1) < 1e-9);
    assert_true(isnan(run_lost_share(&(struct exposure){0}, &slowed)));
    assert_true(isnan(run_lost_share(&half_the_time, &vague)));
    assert_true(isnan(run_lost_share(&half_the_time, &throttled)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_is_read_into_its_member),
        cmocka_unit_test(the_word_may_end_at_a_semicolon_a_quote_or_a_carriage_return),
        cmocka_unit_test(a_damaged_word_is_refused_by_field),
        cmocka_unit_test(only_the_time_with_a_partner_is_discounted),
        cmocka_unit_test(a_job_never_pays_more_than_usual),
        cmocka_unit_test(an_estimate_earns_no_more_than_the_cap_but_throttling_always_counts),
        cmocka_unit_test(profiles_learn_only_from_sure_and_unthrottled_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
