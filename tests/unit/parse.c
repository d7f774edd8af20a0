#include "tests/unit/unit.h"

#include "common/util/array.h"
#include "common/util/parse.h"

static void whole_numbers_may_have_blanks_around_them(void **state)
{
    (void)state;
    long value = 0;
    assert_int_equal(parse_long(" 42\r\n", 0, 100, &value, NULL), 0);
    assert_int_equal(value, 42);
}

static void anything_else_is_not_a_whole_number(void **state)
{
    (void)state;
    const char *texts[] = {
        "", " ", "4x", "4 2", "1.0", "0x10", "-1", "101", "99999999999999999999"};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        long value = 7;
        struct errmsg err;
        assert_int_equal(parse_long(texts[i], 0, 100, &value, &err), -1);
        assert_int_equal(value, 7);
        assert_contains(err.text, texts[i]);
    }
}

static void numbers_are_finite_and_decimal(void **state)
{
    (void)state;
    double value = 0;
    assert_int_equal(parse_double("2.5e-1", 0, 1, &value, NULL), 0);
    assert_true(value == 0.25);
    const char *texts[] = {"nan", "inf", "1e999", "0x1p-1", "0,5", "2", ""};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_int_equal(parse_double(texts[i], 0, 1, &value, NULL), -1);
}

static void a_wrong_choice_lists_the_right_ones(void **state)
{
    (void)state;
    const char *const names[] = {"red", "green", "blue", NULL};
    int index = -1;
    struct errmsg err;
    assert_int_equal(parse_choice(" Green ", names, &index, &err), 0);
    assert_int_equal(index, 1);
    assert_int_equal(parse_choice("gree", names, &index, &err), -1);
    assert_string_equal(err.text, "'gree' is not known; use red, green or blue");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_may_have_blanks_around_them),
        cmocka_unit_test(anything_else_is_not_a_whole_number),
        cmocka_unit_test(numbers_are_finite_and_decimal),
        cmocka_unit_test(a_wrong_choice_lists_the_right_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
