/* Properties that all three AdminComment words share, on the stored samples and on random records.
 */
#include "tests/unit/unit.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <json-c/json.h>

#include "common/comment/comment.h"
#include "common/comment/job_state.h"
#include "common/comment/sharing_usage.h"
#include "common/comment/summary.h"
#include "common/util/array.h"
#include "common/util/hash.h"

#define ROUNDS 2000
#define TEXT_BYTES 2048

static uint64_t draws;

static long below(long limit)
{
    return (long)(hash_mix(++draws) % (uint64_t)limit);
}

/* From 0 to `max`, over many orders of magnitude. */
static double up_to(double max)
{
    return max * (double)below(1000001) / 1e6 / pow(10, (double)below(9));
}

static void invent_job_state(char *word)
{
    struct job_state job = {.spread = below(2),
                            .isolate = below(2),
                            .cpus = below(UINT32_MAX),
                            .asked_lane = (int)below(3) - 1,
                            .declared = (enum job_class)below(CLASS_NETWORK + 1),
                            .protect_permille = below(2) * below(1001),
                            .min_share_pct = below(2) * below(101),
                            .class = (enum job_class)below(CLASS_NETWORK + 1),
                            .lane = (int)below(3) - 1,
                            .extension_min = below(2) * below(INT32_MAX)};
    for (long i = below(JOB_STATE_MAX_PARTNERS + 2); i > 0; i--)
        job_state_add_partner(&job, 1 + (uint32_t)below(UINT32_MAX));
    memset(job.waits, 'w', (size_t)below(sizeof job.waits));
    job_state_format(&job, word);
}

static void invent_summary(char *word)
{
    struct summary summary = {.ranks = 1 + (double)below(1000000), .wall_s = 1e-3 + up_to(1e8)};
    summary.mpi_s = up_to(summary.wall_s);
    summary.slack_s = up_to(summary.mpi_s);
    summary.calls = below(2) ? up_to(1e18) : NAN;
    summary.bytes = below(2) ? up_to(1e21) : NAN;
    summary.instructions = below(2) ? up_to(1e23) : -NAN;
    summary.misses = below(2) ? up_to(1e21) : NAN;
    assert_int_equal(summary_format(&summary, word, NULL), 0);
}

static void invent_usage(char *word)
{
    struct sharing_usage usage = {
        .shared_s = up_to(1e9),
        .charge = 1 - up_to(0.99),
        .basis = (enum progress_basis)below(PROGRESS_HEARTBEAT + 1),
        .slowdown = {below(2), below(1000000), up_to(1), -up_to(9), up_to(1)},
        .withheld_s = below(2) ? up_to(1e9) : 0};
    if (below(2))
        usage.qos = (struct qos_record){up_to(100),
                                        up_to(1e9),
                                        -up_to(1e9),
                                        below(100000),
                                        below(100000),
                                        up_to(1e9),
                                        (unsigned)below(0x10000)};
    sharing_usage_format(&usage, word);
}

/* Each of these reads its word from `comment` and writes it again. Returns whether it was read. */

static bool rewrite_job_state(const char *comment, char *word)
{
    struct job_state job;
    if (!job_state_parse(comment, &job))
        return false;
    job_state_format(&job, word);
    return true;
}

static bool rewrite_summary(const char *comment, char *word)
{
    struct summary summary;
    return summary_parse(comment, &summary, NULL) > 0 && summary_format(&summary, word, NULL) == 0;
}

static bool rewrite_usage(const char *comment, char *word)
{
    struct sharing_usage usage;
    if (sharing_usage_parse(comment, &usage, NULL) <= 0)
        return false;
    sharing_usage_format(&usage, word);
    return true;
}

static const struct kind {
    const char *prefix, *sample;
    void (*invent)(char *word);
    bool (*rewrite)(const char *comment, char *word);
} kinds[] = {
    {JOB_STATE_PREFIX, "job-state-1.txt", invent_job_state, rewrite_job_state},
    {SUMMARY_PREFIX, "summary-1.txt", invent_summary, rewrite_summary},
    {SHARING_USAGE_PREFIX, "sharing-usage-1.txt", invent_usage, rewrite_usage},
};

static const struct kind *invent(char *word)
{
    const struct kind *kind = &kinds[below(ARRAY_LENGTH(kinds))];
    kind->invent(word);
    return kind;
}

static void assert_reads_as(const struct kind *kind, const char *comment, const char *expected)
{
    char word[TEXT_BYTES];
    if (!kind->rewrite(comment, word))
        fail_msg("\"%s\" was not read", comment);
    assert_string_equal(word, expected);
}

static void the_samples_of_version_1_are_read_and_written_the_same(void **state)
{
    (void)state;
    for (const struct kind *kind = kinds; kind < kinds + ARRAY_LENGTH(kinds); kind++) {
        char path[4096], comment[TEXT_BYTES], word[TEXT_BYTES];
        snprintf(path, sizeof path, "%s/tests/data/%s", getenv("TEST_SRCDIR"), kind->sample);
        FILE *file = fopen(path, "r");
        assert_non_null(file);
        assert_non_null(fgets(comment, sizeof comment, file));
        fclose(file);
        assert_contains(comment, kind->prefix);
        assert_int_equal(sscanf(strstr(comment, kind->prefix), "%1023s", word), 1);
        assert_reads_as(kind, comment, word);
    }
}

static void what_is_written_reads_back_the_same(void **state)
{
    (void)state;
    char word[TEXT_BYTES];
    for (int round = 0; round < ROUNDS; round++)
        assert_reads_as(invent(word), word, word);
}

static void unknown_keys_are_skipped_wherever_they_stand(void **state)
{
    (void)state;
    static const char *const items[] = {"new:1", "lanes:7", "rank:x", "shared:-1",
                                        "a:b:c", "flag",    ":",      ""};
    char word[SHARING_USAGE_MAX_BYTES];
    for (int round = 0; round < ROUNDS; round++) {
        const struct kind *kind = invent(word);
        char newer[TEXT_BYTES], *end = newer;
        for (const char *at = word; at == word || at[-1]; *end++ = *at++)
            for (int i = 0; (*at == ',' || !*at) && i < 3 && below(2); i++)
                end = stpcpy(stpcpy(end, ","), items[below(ARRAY_LENGTH(items))]);
        assert_reads_as(kind, newer, word);
    }
}

static void each_word_is_found_among_the_others_and_any_text(void **state)
{
    (void)state;
    static const char *const texts[] = {"", "ticket 7", "{\"a\": 1}", "weft", "my_weft=1,lane:1"};
    for (int round = 0; round < ROUNDS; round++) {
        char words[ARRAY_LENGTH(kinds)][SHARING_USAGE_MAX_BYTES], comment[TEXT_BYTES],
            *end = comment;
        size_t first = (size_t)below(ARRAY_LENGTH(kinds));
        for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
            size_t at = (first + i) % ARRAY_LENGTH(kinds);
            kinds[at].invent(words[at]);
            end += sprintf(end, "%s%c%s%c", texts[below(ARRAY_LENGTH(texts))], " \t\r\n"[below(4)],
                           words[at], " \t\r\n"[below(4)]);
        }
        for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
            assert_reads_as(&kinds[i], comment, words[i]);
    }
}

static void a_word_inside_another_is_not_read_and_hides_no_real_one(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        char embedded[SHARING_USAGE_MAX_BYTES], word[SHARING_USAGE_MAX_BYTES], comment[TEXT_BYTES];
        const struct kind *kind = invent(embedded);
        int length = sprintf(comment, "note%c%s", (char)('!' + below('~' - ' ')), embedded);
        assert_false(kind->rewrite(comment, word));
        kind->invent(word);
        sprintf(comment + length, " %s", word);
        assert_reads_as(kind, comment, word);
    }
}

static void a_word_of_another_version_or_of_excessive_length_is_not_read(void **state)
{
    (void)state;
    for (const struct kind *kind = kinds; kind < kinds + ARRAY_LENGTH(kinds); kind++) {
        char word[SHARING_USAGE_MAX_BYTES], comment[TEXT_BYTES];
        kind->invent(word);
        const char *fields = strchr(word, ',');
        sprintf(comment, "%s2%s", kind->prefix, fields);
        assert_false(kind->rewrite(comment, word));
        sprintf(comment, "%s10%s", kind->prefix, fields);
        assert_false(kind->rewrite(comment, word));
        sprintf(comment, "%s,long:%01024d", word, 0);
        assert_false(kind->rewrite(comment, word));
    }
}

static void assert_replaced(const char *comment, const char *word, const char *expected)
{
    char *result = comment_replace(comment, "weft=", word);
    assert_string_equal(result, expected);
    free(result);
}

static void replacing_a_word_keeps_the_others(void **state)
{
    (void)state;
    assert_replaced(NULL, "weft=1", "weft=1");
    assert_replaced("{\"a\":  1}", "weft=1 and more", "{\"a\":  1,\"weft\":\" weft=1 \"}");
    assert_replaced("{\"a\":  1} weft=1", "weft=2", "{\"a\":  1,\"weft\":\" weft=2 \"}");
    assert_replaced("a weft=1 b weft=2 myweft=3", "weft=4", "a b myweft=3 weft=4");
    assert_replaced("weft=1 weft_summary=1", NULL, "weft_summary=1");
}

static void a_locale_with_a_decimal_comma_changes_nothing(void **state)
{
    char folder[] = "/tmp/weft-locale-XXXXXX";
    assert_non_null(mkdtemp(folder));
    setenv("LOCPATH", folder, 1);
    /* NOLINTBEGIN(cert-env33-c): the commands are fixed */
    bool made = system("printf '%s\\n' LC_NUMERIC 'decimal_point \",\"' 'END LC_NUMERIC' | "
                       "localedef -c \"$LOCPATH/comma\" 2>/dev/null") >= 0 &&
                setlocale(LC_NUMERIC, "comma");
    assert_int_equal(system("rm -r \"$LOCPATH\""), 0);
    /* NOLINTEND(cert-env33-c) */
    if (!made) {
        print_message("localedef cannot make a locale here\n");
        skip();
    }
    the_samples_of_version_1_are_read_and_written_the_same(state);
    assert_string_equal(localeconv()->decimal_point, ",");
}

static char *replaced(char *comment, const char *prefix, const char *word)
{
    char *result = comment_replace(comment, prefix, word);
    free(comment);
    return result;
}

/* The site reads and writes its JSON between Weft's changes, in its own style. */
static void a_comment_that_is_json_stays_json(void **state)
{
    (void)state;
    static const char *const sites[] = {"{}", " { }\n", "{\"a\":1}",
                                        "{ \"a\" : {\"weft\": \"}\"} }"};
    static const char *const prefixes[] = {JOB_STATE_PREFIX, SUMMARY_PREFIX, SHARING_USAGE_PREFIX};
    void (*const inventors[])(char *) = {invent_job_state, invent_summary, invent_usage};
    for (size_t site = 0; site < ARRAY_LENGTH(sites); site++) {
        char words[3][TEXT_BYTES] = {""}, *comment = strdup(sites[site]);
        json_object *original = json_tokener_parse(comment);
        for (int round = 0; round < ROUNDS / 4; round++) {
            long changed = below(3);
            words[changed][0] = '\0';
            if (below(3))
                inventors[changed](words[changed]);
            comment = replaced(comment, prefixes[changed], *words[changed] ? words[changed] : NULL);
            json_object *object = json_tokener_parse(comment);
            assert_non_null(object);
            if (below(2)) {
                free(comment);
                comment = strdup(json_object_to_json_string_ext(object, (int)below(3)));
            }
            for (size_t i = 0, length = 0; i < ARRAY_LENGTH(prefixes); i++, length = 0) {
                const char *found = comment_find(comment, prefixes[i], &length);
                assert_int_equal(length, strlen(words[i]));
                assert_true(!found || strncmp(found, words[i], length) == 0);
                char key[32];
                snprintf(key, sizeof key, "%.*s", (int)strlen(prefixes[i]) - 1, prefixes[i]);
                if (found)
                    json_object_object_del(object, key);
            }
            assert_true(json_object_equal(object, original));
            json_object_put(object);
        }
        json_object_put(original);
        free(comment);
    }
    char *text = comment_replace("{not json}", "weft=", "weft=1");
    assert_string_equal(text, "{not json} weft=1");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_samples_of_version_1_are_read_and_written_the_same),
        cmocka_unit_test(what_is_written_reads_back_the_same),
        cmocka_unit_test(unknown_keys_are_skipped_wherever_they_stand),
        cmocka_unit_test(each_word_is_found_among_the_others_and_any_text),
        cmocka_unit_test(a_word_inside_another_is_not_read_and_hides_no_real_one),
        cmocka_unit_test(a_word_of_another_version_or_of_excessive_length_is_not_read),
        cmocka_unit_test(replacing_a_word_keeps_the_others),
        cmocka_unit_test(a_comment_that_is_json_stays_json),
        cmocka_unit_test(a_locale_with_a_decimal_comma_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
