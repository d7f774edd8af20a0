#include "tests/unit/unit.h"

#include "model/sched/policy.h"

static void keys_are_read_among_slurms_own(void **state)
{
    (void)state;
    struct policy policy;
    assert_int_equal(policy_parse("defer,WEFT_Share=user,bf_interval=5,weft_advise,"
                                  "weft_partitions=a:bc,weft_max_slowdown=7.5,",
                                  &policy, NULL),
                     0);
    assert_true(policy.advise && policy.pairing.share == SHARE_USER);
    assert_float_equal(policy.pairing.max_slowdown_pct, 7.5, 0);
    assert_true(name_list_has(&policy.partitions, "bc"));
    assert_false(name_list_has(&policy.partitions, "b"));
    assert_false(name_list_has(&policy.default_partitions, "a"));
}

static void assert_refused(const char *parameters, const char *part)
{
    struct policy policy;
    struct errmsg err;
    assert_int_equal(policy_parse(parameters, &policy, &err), -1);
    assert_contains(err.text, part);
}

static void an_error_names_the_key(void **state)
{
    (void)state;
    char long_list[3 * POLICY_LIST_BYTES] = "weft_default=";
    memset(long_list + strlen(long_list), 'x', sizeof long_list - strlen(long_list) - 1);
    assert_refused("weft_shar=user", "unknown key 'weft_shar'");
    assert_refused("weft-share=user", "unknown key 'weft-share'");
    assert_refused("weft_share", "weft_share requires a value");
    assert_refused("weft_share=friends", "friends");
    assert_refused("weft_max_slowdown=-1,weft_x", "weft_max_slowdown");
    assert_refused(long_list, "longer than");
}

static void protection_needs_a_partition_or_a_qos(void **state)
{
    (void)state;
    struct policy policy;
    struct job_state job = {.protect_permille = 50};
    policy_parse(NULL, &policy, NULL);
    assert_int_equal(policy_admit(&policy, &job, "main", "high", NULL), -1);
    policy_parse("weft_protect_qos=high,weft_protect_partitions=urgent", &policy, NULL);
    assert_int_equal(policy_admit(&policy, &job, "main", "high", NULL), 0);
    assert_int_equal(policy_admit(&policy, &job, "urgent", NULL, NULL), 0);
    assert_int_equal(policy_admit(&policy, &job, "main", NULL, NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_read_among_slurms_own),
        cmocka_unit_test(an_error_names_the_key),
        cmocka_unit_test(protection_needs_a_partition_or_a_qos),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
