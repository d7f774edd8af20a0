#include "cli/lib/report/scanner.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/utf8.h"

static char peek(struct scanner *scanner)
{
    const char *at = scanner->at;
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    scanner->at = at;
    return *at;
}

/* Records the first error, and switches to an empty text so that all further reads fail. */
static bool fail(struct scanner *scanner, const char *where)
{
    if (!scanner->fault)
        scanner->fault = where;
    scanner->at = "";
    return false;
}

static bool expect(struct scanner *scanner, char wanted)
{
    if (peek(scanner) != wanted)
        return fail(scanner, scanner->at);
    scanner->at++;
    return true;
}

/* Moves from a backslash to the escape's last character, or to the first that is wrong. */
static bool pass_escape(const char **at)
{
    char kind = *++*at;
    if (kind != 'u')
        return kind != '\0' && strchr("\"\\/bfnrt", kind);
    for (int i = 0; i < 4; i++)
        if (!isxdigit((unsigned char)*++*at))
            return false;
    return true;
}

static struct span take_string(struct scanner *scanner)
{
    if (!expect(scanner, '"'))
        return (struct span){0};
    const char *start = scanner->at, *at = start;
    for (; *at != '"'; at++)
        if (*at == '\0' || *at == '\n' || (*at == '\\' && !pass_escape(&at))) {
            fail(scanner, at);
            return (struct span){0};
        }
    scanner->at = at + 1;
    return (struct span){start, (size_t)(at - start)};
}

static bool take_digits(struct scanner *scanner)
{
    const char *at = scanner->at;
    while (*at >= '0' && *at <= '9')
        at++;
    if (at == scanner->at)
        return fail(scanner, at);
    scanner->at = at;
    return true;
}

static bool take_one_of(struct scanner *scanner, char one, char other)
{
    bool found = *scanner->at == one || *scanner->at == other;
    scanner->at += found;
    return found;
}

static bool take_number(struct scanner *scanner)
{
    take_one_of(scanner, '-', '-');
    take_digits(scanner);
    if (take_one_of(scanner, '.', '.'))
        take_digits(scanner);
    if (take_one_of(scanner, 'e', 'E')) {
        take_one_of(scanner, '+', '-');
        take_digits(scanner);
    }
    return !scanner->fault;
}

static void take_word(struct scanner *scanner, const char *word)
{
    while (*word && take_one_of(scanner, *word, *word))
        word++;
    if (*word)
        fail(scanner, scanner->at);
}

static bool next_item(struct scanner *scanner, char closing)
{
    bool first = scanner->just_entered;
    scanner->just_entered = false;
    if (peek(scanner) == closing) {
        scanner->at++;
        scanner->depth--;
        return false;
    }
    return !scanner->fault && (first || expect(scanner, ','));
}

bool scanner_element(struct scanner *scanner)
{
    return next_item(scanner, ']');
}

bool scanner_member(struct scanner *scanner, struct span *key)
{
    if (!next_item(scanner, '}'))
        return false;
    *key = take_string(scanner);
    return key->start && expect(scanner, ':');
}

bool scanner_enter(struct scanner *scanner, char bracket)
{
    if (peek(scanner) != bracket) {
        scanner_skip(scanner);
        return false;
    }
    if (++scanner->depth >= JSON_TOKENER_DEFAULT_DEPTH)
        return fail(scanner, scanner->at);
    scanner->at++;
    scanner->just_entered = true;
    return true;
}

void scanner_skip(struct scanner *scanner)
{
    struct span key;
    char first = peek(scanner);
    if (first == '"') {
        take_string(scanner);
    } else if (first == '{') {
        for (scanner_enter(scanner, first); scanner_member(scanner, &key);)
            scanner_skip(scanner);
    } else if (first == '[') {
        for (scanner_enter(scanner, first); scanner_element(scanner);)
            scanner_skip(scanner);
    } else if (first == 't' || first == 'f' || first == 'n') {
        take_word(scanner, first == 't' ? "true" : first == 'f' ? "false" : "null");
    } else {
        take_number(scanner);
    }
}

/* strtod() would take a third of a report's time. Fifteen digits fit a double, as does their power
 * of ten, so for the usual number one division gives the same result. */
static double value_of(const char *start, const char *end)
{
    enum {
        EXACT_DIGITS = 15
    };
    int64_t whole = 0, scale = 1;
    bool past_point = false;
    for (const char *at = start; at < end; at++) {
        if (*at == '.') {
            past_point = true;
        } else if (*at >= '0' && *at <= '9' && at - start < EXACT_DIGITS) {
            whole = 10 * whole + (*at - '0');
            scale *= past_point ? 10 : 1;
        } else {
            return strtod(start, NULL);
        }
    }
    return (double)whole / (double)scale;
}

double scanner_number(struct scanner *scanner)
{
    char first = peek(scanner);
    const char *start = scanner->at;
    scanner_skip(scanner);
    if (scanner->fault || !(first == '-' || (first >= '0' && first <= '9')))
        return NAN;
    double number = value_of(start, scanner->at);
    return isfinite(number) ? number : NAN;
}

struct span scanner_string(struct scanner *scanner)
{
    if (peek(scanner) == '"')
        return take_string(scanner);
    scanner_skip(scanner);
    return (struct span){0};
}

/* json-c waits for more digits of a number until it is given the end of the text. */
static json_object *build_value(const char *start, const char *end)
{
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return NULL;
    json_object *value = json_tokener_parse_ex(tokener, start, (int)(end - start));
    if (json_tokener_get_error(tokener) == json_tokener_continue)
        value = json_tokener_parse_ex(tokener, "", 1);
    json_tokener_free(tokener);
    return value;
}

json_object *scanner_value(struct scanner *scanner)
{
    const char *start = scanner->at;
    scanner_skip(scanner);
    return scanner->fault ? NULL : build_value(start, scanner->at);
}

bool span_is(struct span span, const char *text)
{
    size_t same = 0;
    while (same < span.length && span.start[same] == text[same])
        same++;
    return span.start && same == span.length && text[same] == '\0';
}

const char *span_copy(struct span span, char *buffer, size_t size)
{
    json_object *plain = NULL;
    if (span.start && memchr(span.start, '\\', span.length) &&
        (plain = build_value(span.start - 1, span.start + span.length + 1))) {
        span.start = json_object_get_string(plain);
        span.length = strlen(span.start);
    }
    size_t length = span.start ? MIN(span.length, size - 1) : 0;
    while (length > 0 && length < span.length && utf8_continues(span.start[length]))
        length--;
    if (length > 0)
        memcpy(buffer, span.start, length);
    buffer[length] = '\0';
    json_object_put(plain);
    return buffer;
}

int scanner_finish(struct scanner *scanner, const char *text, size_t length, struct errmsg *err)
{
    peek(scanner);
    const char *stop = scanner->fault ? scanner->fault : scanner->at;
    if (stop == text + length)
        return scanner->fault ? error_set(err, "it is truncated after %zu bytes", length) : 0;
    size_t line = 1;
    for (; (text = memchr(text, '\n', (size_t)(stop - text))); text++)
        line++;
    return error_set(err, "%s at line %zu",
                     scanner->fault ? "its JSON is damaged" : "unexpected text follows its JSON",
                     line);
}
