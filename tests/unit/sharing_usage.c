#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "model/interference/price.h"
#include "model/profile/run.h"

static const struct sharing_usage slowed = {
    .shared_s = 1800,
    .charge = 0.64,
    .basis = PROGRESS_INSTRUCTIONS,
    .slowdown = {true, 950, 0.2, 0.19, 0.21},
};

static void the_sample_of_format_1_reads_and_writes_back(void **state)
{
    (void)state;
    const char *top = getenv("TEST_SRCDIR");
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/data/sharing-account-1.txt", top ? top : ".");
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    char line[SHARING_USAGE_MAX_BYTES];
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);

    struct sharing_usage usage;
    assert_int_equal(sharing_usage_parse(line, &usage, NULL), 1);
    assert_true(usage.slowdown.known && usage.slowdown.degradation == 0.2);
    assert_int_equal(usage.qos.intervals_kept, 99);
    char word[SHARING_USAGE_MAX_BYTES];
    sharing_usage_format(&usage, word);
    line[strcspn(line, "\n")] = '\0';
    assert_string_equal(word, line);
}

static void the_word_is_found_among_others_and_may_have_new_fields(void **state)
{
    (void)state;
    struct sharing_usage usage;
    assert_int_equal(sharing_usage_parse("ticket 7", &usage, NULL), 0);
    assert_int_equal(
        sharing_usage_parse("ticket 7 weft_sharing=1,shared_s:3,new:x,charge:1,basis:none,"
                            "samples:2 more",
                            &usage, NULL),
        1);
    assert_true(usage.shared_s == 3);
    assert_false(sharing_usage_has_estimate(&usage));
    assert_int_equal(sharing_usage_parse(NULL, &usage, NULL), 0);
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
        cmocka_unit_test(the_sample_of_format_1_reads_and_writes_back),
        cmocka_unit_test(the_word_is_found_among_others_and_may_have_new_fields),
        cmocka_unit_test(a_damaged_word_is_refused_by_field),
        cmocka_unit_test(only_the_time_with_a_partner_is_discounted),
        cmocka_unit_test(a_job_never_pays_more_than_usual),
        cmocka_unit_test(an_estimate_earns_no_more_than_the_cap_but_throttling_always_counts),
        cmocka_unit_test(profiles_learn_only_from_sure_and_unthrottled_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
