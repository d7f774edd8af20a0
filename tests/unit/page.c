/* Numbers as a page shows them. */
#include "tests/unit/unit.h"

#include <math.h>

#include "cli/lib/page/page.h"

static void whole_numbers_are_rounded_and_grouped(void **state)
{
    (void)state;
    assert_string_equal(page_whole(-0.2).text, "0");
    assert_string_equal(page_whole(-999).text, "-999");
    assert_string_equal(page_whole(999.6).text, "1,000");
    assert_string_equal(page_whole(-123456).text, "-123,456");
    assert_string_equal(page_whole(-999999999999999).text, "-999,999,999,999,999");
    assert_string_equal(page_whole(1e300).text, "1e+300");
    assert_string_equal(page_whole(NAN).text, "unavailable");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(whole_numbers_are_rounded_and_grouped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
