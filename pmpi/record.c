#include "pmpi/record.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/utf8.h"

void record_append(struct record *record, const char *text, size_t length)
{
    if (record->failed || length == 0)
        return;
    if (record->length + length >= record->capacity) {
        size_t capacity = 2 * (record->length + length) + 256;
        char *grown = realloc(record->text, capacity);
        if (!grown) {
            record->failed = true;
            return;
        }
        record->text = grown;
        record->capacity = capacity;
    }
    memcpy(record->text + record->length, text, length);
    record->length += length;
    record->text[record->length] = '\0';
}

void record_clear(struct record *record)
{
    free(record->text);
    *record = (struct record){0};
}

static void put(struct record *record, const char *text)
{
    record_append(record, text, strlen(text));
}

static void put_quoted(struct record *record, const char *text)
{
    put(record, "\"");
    while (*text) {
        unsigned char first = (unsigned char)*text;
        size_t length = utf8_length(text);
        if (length == 0 || first < ' ' || first == '"' || first == '\\') {
            char escape[8];
            snprintf(escape, sizeof escape, "\\u%04x", length == 0 ? 0xfffd : first);
            put(record, escape);
            text++;
        } else {
            record_append(record, text, length);
            text += length;
        }
    }
    put(record, "\"");
}

static void begin_value(struct record *record, const char *key)
{
    if (record->length > 0 && !strchr("{[", record->text[record->length - 1]))
        put(record, ",");
    if (key) {
        put_quoted(record, key);
        put(record, ":");
    }
}

static void put_value(struct record *record, const char *key, const char *text)
{
    begin_value(record, key);
    put(record, text);
}

void record_null(struct record *record, const char *key)
{
    put_value(record, key, "null");
}

void record_string(struct record *record, const char *key, const char *value)
{
    if (!value) {
        record_null(record, key);
        return;
    }
    begin_value(record, key);
    put_quoted(record, value);
}

void record_number(struct record *record, const char *key, double value)
{
    if (!isfinite(value)) {
        record_null(record, key);
        return;
    }
    char text[48];
    snprintf(text, sizeof text, "%.9g", value);
    /* Whatever is not one of these is the locale's decimal point, perhaps of several bytes. */
    static const char plain[] = "0123456789+-e";
    char *point = text + strspn(text, plain);
    if (*point) {
        const char *rest = point + strcspn(point, plain);
        *point = '.';
        memmove(point + 1, rest, strlen(rest) + 1);
    }
    put_value(record, key, text);
}

void record_integer(struct record *record, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    put_value(record, key, text);
}

void record_bool(struct record *record, const char *key, bool value)
{
    put_value(record, key, value ? "true" : "false");
}

void record_object_begin(struct record *record, const char *key)
{
    put_value(record, key, "{");
}

void record_object_end(struct record *record)
{
    put(record, "}");
}

void record_array_begin(struct record *record, const char *key)
{
    put_value(record, key, "[");
}

void record_array_end(struct record *record)
{
    put(record, "]");
}
