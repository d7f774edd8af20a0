#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/comment/comment.h"
#include "common/comment/job_state.h"

static void assert_replaced(const char *comment, const char *word, const char *expected)
{
    char *result = comment_replace(comment, "weft=", word);
    assert_string_equal(result, expected);
    free(result);
}

static void other_words_of_a_comment_stay(void **state)
{
    (void)state;
    assert_replaced(NULL, "weft=1", "weft=1");
    assert_replaced("{\"a\":  1}", "weft=1 and more", "{\"a\":  1} weft=1");
    assert_replaced("a weft=1 b weft=2 myweft=3", "weft=4", "a b myweft=3 weft=4");
    assert_replaced("weft=1 weft_summary=1", NULL, "weft_summary=1");
}

static void the_first_format_is_read_and_written_the_same(void **state)
{
    (void)state;
    char path[4096], comment[512] = "", word[JOB_STATE_MAX_BYTES];
    const char *top = getenv("TEST_SRCDIR");
    snprintf(path, sizeof path, "%s/tests/data/permit-1.txt", top ? top : ".");
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    assert_non_null(fgets(comment, sizeof comment, file));
    fclose(file);

    struct job_state job;
    assert_true(job_state_parse(comment, &job));
    assert_true(!job.spread && job.isolate);
    assert_int_equal(job.class, CLASS_MEMORY);
    assert_int_equal(job.declared, CLASS_NETWORK);
    assert_int_equal(job.partners[1], 9);
    assert_int_equal(job.protect_permille, 50);
    job_state_format(&job, word);
    assert_contains(comment, word);
    assert_int_equal(strlen(word), strlen(comment) - strlen("ticket 4711  end\n"));
}

static void invalid_fields_are_ignored(void **state)
{
    (void)state;
    struct job_state job;
    assert_false(job_state_parse(NULL, &job));
    assert_false(job_state_parse("weft=2,layout:stripe", &job));
    assert_true(job_state_parse("weft=1,lane:7,,class:x,new:1,partner:1+2+3+4+5+6,cpus", &job));
    assert_int_equal(job.lane, JOB_STATE_NO_LANE);
    assert_int_equal(job.class, CLASS_UNKNOWN);
    assert_int_equal(job.partners[JOB_STATE_MAX_PARTNERS - 1], 4);
}

static void the_longest_job_state_fits_its_word(void **state)
{
    (void)state;
    struct job_state job = {.isolate = true,
                            .cpus = UINT32_MAX,
                            .declared = CLASS_NETWORK,
                            .protect_permille = 900,
                            .min_share_pct = 100,
                            .extension_min = INT32_MAX},
                     read;
    memset(job.waits, 'w', sizeof job.waits - 1);
    for (uint32_t i = 0; i <= JOB_STATE_MAX_PARTNERS; i++)
        job_state_add_partner(&job, UINT32_MAX - i);
    job_state_add_partner(&job, UINT32_MAX - 2);
    char word[JOB_STATE_MAX_BYTES];
    job_state_format(&job, word);
    assert_true(job_state_parse(word, &read));
    assert_int_equal(read.min_share_pct, 100);
    const uint32_t latest_first[] = {UINT32_MAX - 2, UINT32_MAX - 4, UINT32_MAX - 3,
                                     UINT32_MAX - 1};
    assert_memory_equal(read.partners, latest_first, sizeof latest_first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_words_of_a_comment_stay),
        cmocka_unit_test(the_first_format_is_read_and_written_the_same),
        cmocka_unit_test(invalid_fields_are_ignored),
        cmocka_unit_test(the_longest_job_state_fits_its_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
