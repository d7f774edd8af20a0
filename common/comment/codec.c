#include "common/comment/codec.h"

#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/comment/comment.h"
#include "common/util/parse.h"

/* Well above what is written, to leave room for the keys of later releases. */
#define MAX_READ_BYTES 1024
#define VALUE_BYTES 128

static long get_integer(const struct codec_field *field, const void *member)
{
    if (field->type == CODEC_BOOL)
        return *(const bool *)member;
    return field->size == sizeof(int) ? *(const int *)member : *(const long *)member;
}

static bool is_unset(const struct codec_field *field, const void *member)
{
    switch (field->type) {
    case CODEC_DOUBLE:
        return isnan(*(const double *)member);
    case CODEC_TEXT:
        return *(const char *)member == '\0';
    case CODEC_IDS:
        return *(const uint32_t *)member == 0;
    default:
        return get_integer(field, member) == field->unset;
    }
}

/* Returns the text of a value, which may be in `buffer`. */
static const char *format_value(const struct codec_field *field, const void *member,
                                char buffer[VALUE_BYTES])
{
    static const char *const no_yes[] = {"no", "yes"};
    const uint32_t *ids = member;
    locale_t previous;
    switch (field->type) {
    case CODEC_DOUBLE:
        /* glibc's "C" locale is a static object, so this cannot fail. */
        previous = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
        snprintf(buffer, VALUE_BYTES, "%.6g", *(const double *)member);
        freelocale(uselocale(previous));
        return buffer;
    case CODEC_INTEGER:
        snprintf(buffer, VALUE_BYTES, "%ld", get_integer(field, member));
        return buffer;
    case CODEC_IDS:
        buffer[0] = '\0';
        for (size_t i = 0; i < field->size / sizeof *ids && ids[i]; i++)
            snprintf(buffer + strlen(buffer), VALUE_BYTES - strlen(buffer), i ? "+%u" : "%u",
                     ids[i]);
        return buffer;
    case CODEC_TEXT:
        return member;
    default:
        return (field->names ? field->names : no_yes)[get_integer(field, member)];
    }
}

/* Copies `text` to `at`, truncated to end at `last`, and returns the new end. slurmctld formats a
 * job state in every job test, and snprintf() would double the cost of that. */
static char *append(char *at, const char *last, const char *text)
{
    while (at < last && *text)
        *at++ = *text++;
    *at = '\0';
    return at;
}

void codec_format(const struct codec *codec, const void *record, unsigned groups, char *word,
                  size_t size)
{
    const char *last = word + size - 1;
    char buffer[VALUE_BYTES], *at = append(append(word, last, codec->prefix), last, CODEC_VERSION);
    for (const struct codec_field *field = codec->fields; field->key; field++) {
        const void *member = (const char *)record + field->offset;
        if (field->group == CODEC_OPTIONAL ? is_unset(field, member)
                                           : !(field->group & (groups | CODEC_REQUIRED)))
            continue;
        at = append(append(at, last, ","), last, field->key);
        at = append(append(at, last, ":"), last, format_value(field, member, buffer));
    }
}

static int parse_value(const struct codec_field *field, char *text, void *member,
                       struct errmsg *err)
{
    long number;
    switch (field->type) {
    case CODEC_DOUBLE:
        return parse_double(text, field->min, field->max, member, err);
    case CODEC_ENUM:
        return parse_choice(text, field->names, member, err);
    case CODEC_BOOL:
        if (!field->names)
            return parse_bool(text, member, err);
        *(bool *)member = strcmp(text, field->names[true]) == 0;
        break;
    case CODEC_INTEGER:
        if (parse_long(text, (long)field->min, (long)field->max, &number, err) < 0)
            return -1;
        if (field->size == sizeof(int))
            *(int *)member = (int)number;
        else
            *(long *)member = number;
        break;
    case CODEC_TEXT:
        snprintf(member, field->size, "%s", text);
        break;
    case CODEC_IDS:
        for (size_t i = 0; text && i < field->size / sizeof(uint32_t); i++) {
            if (parse_long(strsep(&text, "+"), 0, UINT32_MAX, &number, err) < 0)
                return -1;
            ((uint32_t *)member)[i] = (uint32_t)number;
        }
    }
    return 0;
}

static int parse_fields(const struct codec *codec, char *list, void *record, struct errmsg *err)
{
    const struct codec_field *field;
    unsigned groups = CODEC_REQUIRED;
    uint64_t seen = 0;
    for (char *value; (value = strsep(&list, ","));) {
        const char *key = strsep(&value, ":");
        for (field = codec->fields; field->key && strcmp(field->key, key) != 0;)
            field++;
        if (!field->key)
            continue;
        uint64_t bit = UINT64_C(1) << (field - codec->fields);
        if (codec->unique && seen & bit)
            return error_set(err, "%s is given twice", key);
        int status = value ? parse_value(field, value, (char *)record + field->offset, err)
                           : error_set(err, "a value is required");
        if (status < 0 && !codec->lenient)
            return error_wrap(err, "%s", key);
        seen |= bit;
        groups |= field->group;
    }
    for (field = codec->fields; field->key && !codec->lenient; field++, seen >>= 1)
        if (field->group & groups & ~CODEC_OPTIONAL && !(seen & 1))
            return error_set(err, "%s is missing", field->key);
    return (int)groups;
}

int codec_parse(const struct codec *codec, const char *comment, void *record, struct errmsg *err)
{
    size_t length, other_length;
    const char *word = comment_find(comment, codec->prefix, &length);
    if (!word)
        return 0;
    if (codec->unique && comment_find(word + length, codec->prefix, &other_length))
        return error_set(err, "there is more than one %s", codec->name);
    if (codec->terminators && strcspn(word, codec->terminators) < length)
        length = strcspn(word, codec->terminators);
    word += strlen(codec->prefix);
    length -= strlen(codec->prefix);

    char copy[MAX_READ_BYTES], *list = copy;
    if (length >= sizeof copy)
        return error_set(err, "the %s is longer than %zu bytes", codec->name, sizeof copy - 1);
    *(char *)mempcpy(copy, word, length) = '\0';
    if (strcmp(strsep(&list, ","), CODEC_VERSION) != 0)
        return error_set(err,
                         "the %s has version '%.16s'; this Weft supports version " CODEC_VERSION,
                         codec->name, copy);
    int groups = parse_fields(codec, list, record, err);
    return groups < 0 ? error_wrap(err, "the %s is damaged", codec->name) : groups;
}
