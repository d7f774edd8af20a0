#include "tests/unit/unit.h"

#include <stdio.h>

#include "cli/lib/hostlist.h"
#include "common/util/array.h"

#define NAMES_BYTES 256

static int append(const char *name, void *names, struct errmsg *err)
{
    (void)err;
    size_t used = strlen(names);
    snprintf((char *)names + used, NAMES_BYTES - used, "%s ", name);
    return 0;
}

static void lists_expand_as_in_slurm(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"a,b", "a b "},
        {"n[08-10,7],x", "n08 n09 n10 n7 x "},
        {"r[1-2]n[9-10]-ib", "r1n9-ib r1n10-ib r2n9-ib r2n10-ib "},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        char names[NAMES_BYTES] = "";
        assert_int_equal(hostlist_visit(cases[i][0], append, names, NULL), 0);
        assert_string_equal(names, cases[i][1]);
    }
}

static void a_malformed_or_endless_list_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {"n[",    "n[]",  "n[1",   "n[3-1]",
                                        "n[1-]", "n[a]", "n[1,]", "n[0-99999999999]"};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        char names[NAMES_BYTES] = "";
        assert_int_equal(hostlist_visit(cases[i], append, names, NULL), -1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_expand_as_in_slurm),
        cmocka_unit_test(a_malformed_or_endless_list_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
