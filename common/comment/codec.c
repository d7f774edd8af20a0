#include "common/comment/codec.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/comment/comment.h"
#include "common/util/parse.h"

/* Well above what is written, to leave room for the keys of later releases. */
#define MAX_READ_BYTES 1024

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

__attribute__((format(printf, 3, 4))) static void append(char *word, size_t size,
                                                         const char *format, ...)
{
    size_t used = strlen(word);
    va_list args;
    va_start(args, format);
    vsnprintf(word + used, size - used, format, args);
    va_end(args);
}

static void format_field(const struct codec_field *field, const void *member, char *word,
                         size_t size)
{
    if (field->type == CODEC_DOUBLE) {
        /* glibc's "C" locale is a static object, so this cannot fail. */
        locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), previous = uselocale(plain);
        append(word, size, ",%s:%.6g", field->key, *(const double *)member);
        freelocale(uselocale(previous));
    } else if (field->type == CODEC_TEXT) {
        append(word, size, ",%s:%s", field->key, (const char *)member);
    } else if (field->type == CODEC_IDS) {
        const uint32_t *ids = member;
        append(word, size, ",%s:%u", field->key, ids[0]);
        for (size_t i = 1; i < field->size / sizeof *ids && ids[i]; i++)
            append(word, size, "+%u", ids[i]);
    } else if (field->type == CODEC_INTEGER) {
        append(word, size, ",%s:%ld", field->key, get_integer(field, member));
    } else {
        static const char *const no_yes[] = {"no", "yes"};
        const char *const *names = field->names ? field->names : no_yes;
        append(word, size, ",%s:%s", field->key, names[get_integer(field, member)]);
    }
}

void codec_format(const struct codec *codec, const void *record, unsigned groups, char *word,
                  size_t size)
{
    snprintf(word, size, "%s" CODEC_VERSION, codec->prefix);
    for (const struct codec_field *field = codec->fields; field->key; field++) {
        const void *member = (const char *)record + field->offset;
        if (field->group == CODEC_OPTIONAL ? !is_unset(field, member)
                                           : field->group & (groups | CODEC_REQUIRED))
            format_field(field, member, word, size);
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
