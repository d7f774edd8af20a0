#include "model/power/poll_loop.h"

#include "common/util/hash.h"
#include "tests/unit/unit.h"

#define POLLS (16 * POLL_PERIOD_LIMIT)

static void every_period_up_to_the_limit_is_found_whatever_comes_before(void **state)
{
    (void)state;
    for (unsigned period = 1; period <= POLL_PERIOD_LIMIT; period++) {
        struct poll_loop loop = {0};
        unsigned before = (unsigned)(hash_mix(period) % POLL_PERIOD_LIMIT), cycles = 0;
        for (unsigned i = 0; i < POLLS; i++) {
            uint64_t hash = hash_mix(i < before ? POLLS + i : i % period);
            enum poll_verdict verdict = poll_loop_step(&loop, hash, POLL_QUIET_NS);
            assert_int_not_equal(verdict, POLL_COMPUTES);
            cycles += verdict == POLL_REPEATS;
        }
        assert_int_equal(loop.period, period);
        assert_in_range(cycles, POLLS / 2 / period, POLLS / period);
    }
}

/* Returns how many polls it took to give up. */
static unsigned polls_until_computes(struct poll_loop *loop, uint64_t stride, int64_t quiet_ns)
{
    for (unsigned i = 1; i < POLLS; i++) {
        enum poll_verdict verdict = poll_loop_step(loop, i * stride, quiet_ns);
        assert_true(stride == 0 || verdict != POLL_REPEATS);
        if (verdict == POLL_COMPUTES)
            return i;
    }
    return POLLS;
}

static void a_state_that_keeps_changing_ends_the_inspection_even_after_a_wait(void **state)
{
    (void)state;
    struct poll_loop loop = {0};
    assert_int_equal(polls_until_computes(&loop, 0, POLL_QUIET_NS), POLLS);
    assert_in_range(polls_until_computes(&loop, 1, POLL_QUIET_NS), 1, 4 * POLL_PERIOD_LIMIT);
}

static void long_gaps_end_the_inspection_unless_they_are_rare(void **state)
{
    (void)state;
    assert_in_range(polls_until_computes(&(struct poll_loop){0}, 0, 0), 2, 50);
    struct poll_loop loop = {0};
    for (int i = 0; i < POLLS; i++)
        assert_int_not_equal(poll_loop_step(&loop, 0, i % 30 * 1000L), POLL_COMPUTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_period_up_to_the_limit_is_found_whatever_comes_before),
        cmocka_unit_test(a_state_that_keeps_changing_ends_the_inspection_even_after_a_wait),
        cmocka_unit_test(long_gaps_end_the_inspection_unless_they_are_rare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
