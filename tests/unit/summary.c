#include "tests/unit/unit.h"

#include "common/comment/summary.h"
#include "common/util/array.h"
#include <math.h>

#define VALID "weft_summary=1,ranks:2,wall_s:10,mpi_s:4,slack_s:1"

static void each_key_is_read_into_its_member(void **state)
{
    (void)state;
    struct summary summary;
    assert_int_equal(
        summary_parse(VALID
                      ",calls:5,bytes:6,instructions:7,misses:8,cpu_s:9,slack_cpu_s:3,work_cpu_s:2",
                      &summary, NULL),
        1);
    assert_memory_equal(&summary, (&(struct summary){2, 10, 4, 1, 5, 6, 7, 8, 9, 3, 2}),
                        sizeof summary);
    assert_int_equal(summary_parse(VALID, &summary, NULL), 1);
    assert_true(isnan(summary.calls) && isnan(summary.misses));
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

static void merging_keeps_the_longest_step_and_adds_up_the_cpu_time(void **state)
{
    (void)state;
    struct summary job = {2, 10, 4, 1, 5, 6, 7, 8, 20, 2, 16};
    summary_merge(&job, &(struct summary){4, 1, 1, 1, 0, 0, 0, 0, 4, 3, 1});
    assert_memory_equal(&job, (&(struct summary){2, 10, 4, 1, 5, 6, 7, 8, 24, 5, 17}), sizeof job);
    summary_merge(&job, &(struct summary){1, 30, 0, 0, 1, 1, 1, 1, 30, 0, 30});
    assert_memory_equal(&job, (&(struct summary){1, 30, 0, 0, 1, 1, 1, 1, 54, 5, 47}), sizeof job);
}

static void the_longest_summary_fits_its_word(void **state)
{
    (void)state;
    const double wide = 1.23456e+07;
    struct summary summary = {wide, wide, wide, wide, wide, wide, wide, wide, wide, wide, wide};
    char word[SUMMARY_MAX_BYTES];
    assert_int_equal(summary_format(&summary, word, NULL), 0);
    assert_int_equal(summary_parse(word, &summary, NULL), 1);
    assert_true(summary.working_cpu_s == wide);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_is_read_into_its_member),
        cmocka_unit_test(a_malformed_summary_is_refused_with_the_cause),
        cmocka_unit_test(merging_keeps_the_longest_step_and_adds_up_the_cpu_time),
        cmocka_unit_test(the_longest_summary_fits_its_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
