#include "tests/unit/unit.h"

#include "common/job/request.h"

static void stripe_takes_a_lane_or_none(void **state)
{
    (void)state;
    struct job_options options = {0};
    assert_int_equal(job_options_set(&options, OPTION_STRIPE, "(null)", NULL), 0);
    assert_true(options.stripe && !options.lane_chosen);
    assert_int_equal(job_options_set(&options, OPTION_STRIPE, "0", NULL), 0);
    assert_true(options.stripe && options.lane_chosen && options.lane == 0);
    assert_int_equal(job_options_set(&options, OPTION_STRIPE, "off", NULL), 0);
    assert_true(!options.stripe && options.stripe_declined);

    struct errmsg err;
    assert_int_equal(job_options_set(&options, OPTION_STRIPE, "2", &err), -1);
    assert_string_equal(err.text, "--stripe: '2' is not a lane; use 0, 1, auto, off or no value");
}

static void every_slack_mode_also_reports(void **state)
{
    (void)state;
    unsigned modes = 0;
    assert_int_equal(slack_modes_parse("sleep, LEND", &modes, NULL), 0);
    assert_int_equal(modes, SLACK_REPORT | SLACK_SLEEP | SLACK_LEND);
    assert_int_equal(slack_modes_parse("off", &modes, NULL), 0);
    assert_int_equal(modes, 0);
    assert_int_equal(slack_modes_parse("off,sleep", &modes, NULL), -1);
    assert_int_equal(slack_modes_parse("sleep,", &modes, NULL), -1);
    assert_int_equal(slack_modes_parse("nap", &modes, NULL), -1);
}

static const char *look_up(const char *name, void *context)
{
    for (const char **pair = context; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

static int read_variables(const char **pairs, struct job_options *options, struct errmsg *err)
{
    const struct environment env = {.get = look_up, .context = pairs};
    struct request request = {0};
    if (request_read_variables(&request, &env, err) < 0)
        return -1;
    return request_resolve(&request, options, err);
}

static void variables_mean_what_options_mean(void **state)
{
    (void)state;
    const char *good[] = {"WEFT_STRIPE", "yes", "WEFT_SPREAD", "", "WEFT_PROTECT", "7.5%", NULL};
    struct job_options options = {0};
    assert_int_equal(read_variables(good, &options, NULL), 0);
    assert_true(options.stripe && !options.spread && options.protect_pct == 7.5);

    const char *bad[] = {"WEFT_STRIPE_CLASS", "unknown", NULL};
    struct errmsg err;
    assert_int_equal(read_variables(bad, &options, &err), -1);
    assert_contains(err.text, "WEFT_STRIPE_CLASS");
    assert_contains(err.text, "use compute, memory or network");
}

static void contradictions_are_refused(void **state)
{
    (void)state;
    assert_int_equal(job_options_check(&(struct job_options){.stripe = 1, .spread = 1}, NULL), -1);
    assert_int_equal(job_options_check(&(struct job_options){.isolate = 1}, NULL), -1);
    assert_int_equal(job_options_check(&(struct job_options){.protect_pct = 5}, NULL), -1);
    assert_int_equal(job_options_check(&(struct job_options){.spread = 1, .isolate = 1}, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stripe_takes_a_lane_or_none),
        cmocka_unit_test(every_slack_mode_also_reports),
        cmocka_unit_test(variables_mean_what_options_mean),
        cmocka_unit_test(contradictions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
