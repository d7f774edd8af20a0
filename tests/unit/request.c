/* Options on their way to the node, and the variables that Weft leaves in an environment. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "common/job/request.h"

static void a_request_round_trips_through_text(void **state)
{
    (void)state;
    struct request sent = {.flags = OWN_MEM_BIND, .cpus_per_task = 4}, received = {0};
    char text[REQUEST_TEXT_BYTES];
    assert_int_equal(request_set(&sent, OPTION_STRIPE, NULL, NULL), 0);
    assert_int_equal(request_set(&sent, OPTION_SLACK, "sleep,lend", NULL), 0);
    request_encode(&sent, text);
    assert_string_equal(text, "flags=2;cpus=4;stripe=yes;slack=sleep,lend");
    assert_int_equal(request_decode(&received, text, NULL), 0);
    assert_memory_equal(&sent, &received, sizeof sent);
    assert_int_equal(request_decode(&received, "from-a-later-release=1", NULL), 0);
    assert_int_equal(request_decode(&received, "stripe=7", NULL), -1);
}

static struct job_options step_over_job(const char *job_text, const char *step_text)
{
    struct request job = {0}, step = {0};
    struct job_options options;
    assert_int_equal(request_decode(&job, job_text, NULL), 0);
    assert_int_equal(request_decode(&step, step_text, NULL), 0);
    request_override(&job, &step);
    assert_int_equal(request_resolve(&job, &options, NULL), 0);
    return options;
}

static void a_steps_layout_replaces_its_jobs(void **state)
{
    (void)state;
    struct job_options options = step_over_job("spread;slack", "stripe=1");
    assert_true(options.stripe && options.lane == 1 && !options.spread && options.slack);
    options = step_over_job("stripe;protect;isolate", "stripe=off");
    assert_true(!job_options_want_lane(&options) && options.protect_pct == 0 && !options.isolate);
}

static void the_preload_joins_the_users_once_and_leaves_again(void **state)
{
    (void)state;
    setenv("LD_PRELOAD", "/mine/liba.so", 1);
    environment_add_preload(&own_environment, "/weft/libweft.so");
    environment_add_preload(&own_environment, "/other/libweft.so");
    assert_string_equal(getenv("LD_PRELOAD"), "/mine/liba.so:/weft/libweft.so");
    environment_withdraw(&own_environment, false);
    assert_string_equal(getenv("LD_PRELOAD"), "/mine/liba.so");
    unsetenv("LD_PRELOAD");
}

static void only_unchanged_additions_are_withdrawn(void **state)
{
    (void)state;
    setenv("OMP_PLACES", "sockets", 1);
    environment_add_default(&own_environment, "OMP_PLACES", "cores");
    environment_add(&own_environment, "OMP_NUM_THREADS", "1");
    environment_add(&own_environment, "WEFT_BINDING", "lane=0 cpus=0");
    environment_add(&own_environment, "WEFT_STRIPE", "yes");
    setenv("OMP_NUM_THREADS", "4", 1);

    environment_withdraw(&own_environment, true);
    assert_string_equal(getenv("OMP_PLACES"), "sockets");
    assert_string_equal(getenv("OMP_NUM_THREADS"), "4");
    assert_null(getenv("WEFT_BINDING"));
    assert_non_null(getenv("WEFT_STRIPE"));
    environment_withdraw(&own_environment, false);
    assert_null(getenv("WEFT_STRIPE"));
}

static void set_and_count(const char *name, const char *value, void *writes)
{
    ++*(int *)writes;
    own_environment.set(name, value, NULL);
}

static void set_repeated(const char *name, const char *word, int times)
{
    char *value = test_malloc(strlen(word) * (size_t)times + 1);
    for (char *end = value; times-- > 0;)
        end = stpcpy(end, word);
    setenv(name, value, 1);
    test_free(value);
}

static void a_long_inherited_list_costs_few_writes(void **state)
{
    (void)state;
    set_repeated("LD_PRELOAD", "a:", 300);
    set_repeated("WEFT_INHERITED", "LD_PRELOAD=b ", 300);
    int writes = 0;
    environment_withdraw(&(struct environment){own_environment.get, set_and_count, &writes}, false);
    assert_in_range(writes, 1, 200);
    const char *left = getenv("LD_PRELOAD");
    assert_non_null(left);
    assert_int_equal(strlen(left), 2 * 300 - 1);
    unsetenv("LD_PRELOAD");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_round_trips_through_text),
        cmocka_unit_test(a_steps_layout_replaces_its_jobs),
        cmocka_unit_test(the_preload_joins_the_users_once_and_leaves_again),
        cmocka_unit_test(only_unchanged_additions_are_withdrawn),
        cmocka_unit_test(a_long_inherited_list_costs_few_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
