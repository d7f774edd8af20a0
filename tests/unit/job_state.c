#include "tests/unit/unit.h"

#include "common/comment/job_state.h"

static void each_key_is_read_into_its_member(void **state)
{
    (void)state;
    struct job_state job;
    assert_true(job_state_parse("weft=1,layout:spread,class:memory,lane:0,partner:12+9,waits:owner,"
                                "grace_min:3,cpus:32,isolate:yes,asked_lane:1,declared:network,"
                                "protect_permille:50,min_share_pct:25",
                                &job));
    assert_true(job.spread && job.isolate && job.lane == 0 && job.asked_lane == 1);
    assert_true(job.class == CLASS_MEMORY && job.declared == CLASS_NETWORK);
    assert_true(job.partners[0] == 12 && job.partners[1] == 9 && job.partners[2] == 0);
    assert_true(job.extension_min == 3 && job.cpus == 32);
    assert_true(job.protect_permille == 50 && job.min_share_pct == 25);
    assert_string_equal(job.waits, "owner");
}

static void invalid_fields_are_ignored(void **state)
{
    (void)state;
    struct job_state job;
    assert_false(job_state_parse(NULL, &job));
    assert_true(job_state_parse("weft=on weft=2,cpus:2 weft=1,cpus:1", &job) && job.cpus == 1);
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
                            .plain_limit_min = INT32_MAX,
                            .paired_s = INT32_MAX,
                            .lost_s = INT32_MAX,
                            .counted_at = 99999999999,
                            .extension_min = INT32_MAX},
                     read;
    job.automatic = job.by_default = job.compact = job.advised = true;
    job.written_shared = UINT16_MAX;
    memset(job.written, '1', sizeof job.written - 1);
    memset(job.on_lanes, '2', sizeof job.on_lanes - 1);
    memset(job.waits, 'w', sizeof job.waits - 1);
    for (uint32_t i = 0; i <= JOB_STATE_MAX_PARTNERS; i++)
        job_state_add_partner(&job, UINT32_MAX - i);
    job_state_add_partner(&job, UINT32_MAX - 2);
    char word[JOB_STATE_MAX_BYTES];
    job_state_format(&job, word);
    assert_true(job_state_parse(word, &read));
    assert_int_equal(read.min_share_pct, 100);
    assert_true(read.compact && !read.spread && read.written_shared == UINT16_MAX);
    assert_string_equal(read.written, job.written);
    assert_int_equal(read.counted_at, job.counted_at);
    const uint32_t latest_first[] = {UINT32_MAX - 2, UINT32_MAX - 4, UINT32_MAX - 3,
                                     UINT32_MAX - 1};
    assert_memory_equal(read.partners, latest_first, sizeof latest_first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_is_read_into_its_member),
        cmocka_unit_test(invalid_fields_are_ignored),
        cmocka_unit_test(the_longest_job_state_fits_its_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
