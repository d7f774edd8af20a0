#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "node/proc/child.h"

#define SHELL(script) ((const char *[]){"/bin/sh", "-c", script, NULL})

static void output_is_collected_and_a_failure_gives_its_cause(void **state)
{
    (void)state;
    struct errmsg err;
    char *text = child_output(SHELL("cat; echo out; echo err >&2"), &err);
    assert_string_equal(text, "out\n");
    free(text);
    assert_null(child_output(SHELL("echo first >&2; echo second >&2; exit 1"), &err));
    assert_string_equal(err.text, "/bin/sh failed: first");
    assert_null(child_output(SHELL("exit 3"), &err));
    assert_string_equal(err.text, "/bin/sh exited with status 3");
    assert_null(child_output(SHELL("kill -KILL $$"), &err));
    assert_string_equal(err.text, "/bin/sh was killed by signal 9");
}

static void a_missing_program_fails_at_once_and_leaves_no_process(void **state)
{
    (void)state;
    struct errmsg err;
    struct child_setup setup = {.fds = {0, 1, 2}};
    assert_int_equal(child_start((const char *[]){"/nonexistent", NULL}, &setup, &err), -1);
    assert_string_equal(err.text, "cannot run /nonexistent: No such file or directory");
    assert_true(wait(NULL) < 0 && errno == ECHILD);
}

static void a_background_child_leads_a_group_and_has_only_the_given_environment(void **state)
{
    (void)state;
    setenv("INHERITED", "yes", 1);
    struct child_setup setup = {
        .fds = {0, 1, 2}, .environment = (char *[]){"GIVEN=yes", NULL}, .background = true};
    const char *script = "kill -0 -$$ && [ \"$GIVEN$INHERITED\" = yes ]";
    assert_int_equal(child_run(SHELL(script), &setup, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_is_collected_and_a_failure_gives_its_cause),
        cmocka_unit_test(a_missing_program_fails_at_once_and_leaves_no_process),
        cmocka_unit_test(a_background_child_leads_a_group_and_has_only_the_given_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
