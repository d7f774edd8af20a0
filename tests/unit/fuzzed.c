/* Replays the fuzzer's seeds, and every input that once broke a parser. */
#include "tests/unit/unit.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/target.h"

#define MAX_INPUT_BYTES 65536

static bool replay(const struct target *target, const char *path)
{
    static char bytes[MAX_INPUT_BYTES];
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    print_message("%s\n", path);
    return target_run(target, bytes, size);
}

static void seeds_are_accepted_and_no_input_breaks_its_parser(void **state)
{
    (void)state;
    const char *top = getenv("TEST_SRCDIR");
    const struct target *target;
    for (size_t i = 0; (target = target_at(i)); i++) {
        char pattern[4096];
        glob_t inputs;
        snprintf(pattern, sizeof pattern, "%s/tests/data/fuzz/%s/*", top ? top : ".", target->name);
        if (glob(pattern, 0, NULL, &inputs) != 0)
            fail_msg("there is no %s", pattern);
        for (size_t j = 0; j < inputs.gl_pathc; j++)
            if (!replay(target, inputs.gl_pathv[j]) && strstr(basename(inputs.gl_pathv[j]), "seed"))
                fail_msg("%s was refused", inputs.gl_pathv[j]);
        globfree(&inputs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeds_are_accepted_and_no_input_breaks_its_parser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
