#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/comment/summary.h"
#include "common/util/array.h"

#define VALID "weft_summary=1,ranks:2,wall_s:10,mpi_s:4,slack_s:1"

static void the_sample_of_version_1_is_read_and_written_the_same(void **state)
{
    (void)state;
    char path[4096], sample[SUMMARY_MAX_BYTES], word[SUMMARY_MAX_BYTES];
    snprintf(path, sizeof path, "%s/tests/data/summary-1.txt", getenv("TEST_SRCDIR"));
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_non_null(fgets(sample, sizeof sample, file));
    fclose(file);

    struct summary summary;
    assert_int_equal(summary_parse(sample, &summary, NULL), 1);
    assert_true(summary.ranks == 64 && summary.slack_s == 150.2 && summary.misses == 3.1e10);
    assert_int_equal(summary_format(&summary, word, NULL), 0);
    assert_string_equal(word, strtok(sample, "\n"));
}

static void a_summary_is_found_among_other_words(void **state)
{
    (void)state;
    struct summary summary;
    assert_int_equal(summary_parse("ticket=7 " VALID " note", &summary, NULL), 1);
    assert_true(summary.mpi_s == 4 && isnan(summary.instructions));
    assert_int_equal(summary_parse("not_" VALID, &summary, NULL), 0);
    assert_int_equal(summary_parse(NULL, &summary, NULL), 0);
}

static void a_malformed_summary_is_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"weft_summary=", "version"},
        {"weft_summary=2,ranks:2,wall_s:10,mpi_s:4,slack_s:1", "version"},
        {"weft_summary=1,ranks:2,wall_s:10,mpi_s:4", "slack_s is missing"},
        {"weft_summary=1,ranks:2,wall_s:10,mpi_s:40,slack_s:1", "contradict"},
        {"weft_summary=1,ranks:2,wall_s:0,mpi_s:0,slack_s:0", "wall_s"},
        {VALID ",misses:nan", "misses"},
        {VALID ",bytes:-1", "bytes"},
        {VALID ",ranks:3", "twice"},
        {VALID ",calls", "calls"},
        {VALID " " VALID, "more than one summary"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct summary summary;
        struct errmsg err;
        assert_int_equal(summary_parse(cases[i][0], &summary, &err), -1);
        assert_contains(err.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_of_version_1_is_read_and_written_the_same),
        cmocka_unit_test(a_summary_is_found_among_other_words),
        cmocka_unit_test(a_malformed_summary_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
