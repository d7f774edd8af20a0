/* Moving pages between memory tiers. */
#include "tests/unit/unit.h"

#include "model/affinity/tiers.h"

static void
pages_move_at_a_bounded_rate_until_the_job_fits_or_the_partner_has_its_least(void **state)
{
    (void)state;
    for (int64_t needed = 0; needed <= 1600; needed += 100) {
        struct tier_state tiers = {1600, 0, needed, 1600, 0.25};
        for (int round = 0; round < 100; round++) {
            struct tier_moves moves = tiers_plan(&tiers, 50);
            assert_true(moves.partner_down <= 50 && moves.protected_up <= 50);
            tiers.partner_fast -= moves.partner_down;
            tiers.protected_slow -= moves.protected_up;
            tiers.fast_free += moves.partner_down - moves.protected_up;
            assert_true(tiers.fast_free >= 0);
        }
        assert_int_equal(tiers.partner_fast, needed > 1000 ? 400 : 1400 - needed);
        assert_int_equal(tiers.protected_slow, needed > 1100 ? needed - 1100 : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(
        pages_move_at_a_bounded_rate_until_the_job_fits_or_the_partner_has_its_least)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
