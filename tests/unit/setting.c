#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/parse.h"
#include "common/util/setting.h"

struct values {
    bool on;
    double share;
    enum {
        RED,
        GREEN
    } colour;
    char name[8];
    const char *path;
    long count;
};

static int parse_count(const char *text, void *member, struct errmsg *err)
{
    return parse_long(strcmp(text, "yes") == 0 ? "1" : text, 0, 9, member, err);
}

static const char *const colours[] = {"red", "green", NULL};

static const struct setting table[] = {
    {"T_ON", SETTING_BOOL, .offset = offsetof(struct values, on)},
    {"T_SHARE", SETTING_NUMBER, .offset = offsetof(struct values, share), .max = 1},
    {"T_COLOUR", SETTING_CHOICE, .offset = offsetof(struct values, colour), .choices = colours},
    {"T_NAME", SETTING_TEXT, .offset = offsetof(struct values, name), .size = 8},
    {"T_PATH", SETTING_PATH, .offset = offsetof(struct values, path)},
    {"T_COUNT", SETTING_CUSTOM, .offset = offsetof(struct values, count), .parse = parse_count},
    {0},
};

static void every_type_reaches_its_member(void **state)
{
    (void)state;
    const char *words[] = {"t_on",           "T_SHARE=0.25", "T_COLOUR=Green",
                           "T_NAME=seven=7", "T_PATH=/a b",  "T_COUNT"};
    struct values values = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        assert_int_equal(settings_apply(table, &values, words[i], NULL), 0);
    assert_true(values.on && values.share == 0.25 && values.colour == GREEN && values.count == 1);
    assert_string_equal(values.name, "seven=7");
    assert_string_equal(values.path, "/a b");
}

static void a_rejected_word_names_its_key_and_changes_nothing(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"T_ON=maybe", "T_ON: 'maybe'"},
        {"T_SHARE=1.5", "T_SHARE: '1.5' is not between 0 and 1"},
        {"T_SHARE", "T_SHARE requires a value"},
        {"T_COLOUR=", "use red or green"},
        {"T_NAME=12345678", "T_NAME: the value is longer than 7 bytes"},
        {"T_PATH=a/b", "T_PATH: 'a/b' is not an absolute path"},
        {"T_COUNT=10", "T_COUNT: '10'"},
        {"T_O=yes", "unknown key 'T_O'; the keys are T_ON, T_SHARE"},
        {"T_ONE=yes", "unknown key 'T_ONE'"},
        {"", "unknown key ''"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct values values, before;
        struct errmsg err;
        memset(&values, 1, sizeof values);
        memset(&before, 1, sizeof before);
        assert_int_equal(settings_apply(table, &values, cases[i][0], &err), -1);
        assert_contains(err.text, cases[i][1]);
        assert_memory_equal(&values, &before, sizeof values);
    }
}

static char warnings[256];

static void warn(const char *name, const char *cause)
{
    size_t used = strlen(warnings);
    snprintf(warnings + used, sizeof warnings - used, "%s: %s;", name, cause);
}

static void an_invalid_variable_warns_and_an_empty_one_is_unset(void **state)
{
    (void)state;
    struct values values = {.share = 0.5, .count = 3};
    setenv("T_SHARE", "half", 1);
    setenv("T_COUNT", "", 1);
    setenv("T_COLOUR", "green", 1);
    settings_read_environment(table, &values, warn);
    assert_true(values.share == 0.5 && values.count == 3 && values.colour == GREEN);
    assert_string_equal(warnings, "T_SHARE: 'half' is not a finite number;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_reaches_its_member),
        cmocka_unit_test(a_rejected_word_names_its_key_and_changes_nothing),
        cmocka_unit_test(an_invalid_variable_warns_and_an_empty_one_is_unset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
