#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <gsl/gsl_rng.h>

#include "cli/lib/report/scanner.h"

static bool accepts(const char *text)
{
    struct scanner scanner = {.at = text};
    scanner_skip(&scanner);
    return scanner_finish(&scanner, text, strlen(text), NULL) == 0;
}

static void numbers_are_read_as_strtod_reads_them(void **state)
{
    (void)state;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    for (int i = 0; i < 30000; i++) {
        char text[128];
        double value = (gsl_rng_uniform(random) - 0.5) * pow(10, i % 41 - 20);
        int digits = i % 19;
        if (i % 3 == 0)
            snprintf(text, sizeof text, "%.*f", digits, value);
        else
            snprintf(text, sizeof text, "%.*e", digits, value);
        struct scanner scanner = {.at = text};
        assert_true(scanner_number(&scanner) == strtod(text, NULL));
    }
    gsl_rng_free(random);
}

static void escapes_are_undone(void **state)
{
    (void)state;
    char text[32];
    struct scanner scanner = {.at = "\"a\\\"\\\\\\/\\n\\u00e9\\ud83d\\ude00\""};
    assert_string_equal(span_copy(scanner_string(&scanner), text, sizeof text),
                        "a\"\\/\n\xc3\xa9\xf0\x9f\x98\x80");
}

/* Each text is copied to memory of its own size, so that the sanitizers see any read past it. */
static void what_the_scanner_accepts_is_json(void **state)
{
    (void)state;
    static const char sample[] =
        "{\"a\":[1,-2.5e3,{\"b\":null}],\"c\\\"\":\"d\\u0041\",\"e\":true}";
    static const char marks[] = "{}[]\",:\\ 1e-.u";
    assert_true(accepts(sample));
    for (size_t place = 0; place < sizeof sample - 1; place++) {
        char *cut = strndup(sample, place);
        assert_false(accepts(cut));
        free(cut);
        for (const char *mark = marks; *mark; mark++) {
            char *text = strdup(sample);
            assert_non_null(text);
            text[place] = *mark;
            json_object *parsed = json_tokener_parse(text);
            if (!parsed && accepts(text))
                fail_msg("accepted %s", text);
            json_object_put(parsed);
            free(text);
        }
    }
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    static char text[2000001];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    assert_false(accepts(text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_as_strtod_reads_them),
        cmocka_unit_test(escapes_are_undone),
        cmocka_unit_test(what_the_scanner_accepts_is_json),
        cmocka_unit_test(deep_nesting_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
