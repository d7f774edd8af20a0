#include "common/util/json_writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/utf8.h"

void json_write_raw(struct json_writer *json, const char *text, size_t length)
{
    if (json->failed || length == 0)
        return;
    if (json->length + length >= json->capacity) {
        size_t capacity = 2 * (json->length + length) + 256;
        char *grown = realloc(json->text, capacity);
        if (!grown) {
            json->failed = true;
            return;
        }
        json->text = grown;
        json->capacity = capacity;
    }
    memcpy(json->text + json->length, text, length);
    json->length += length;
    json->text[json->length] = '\0';
}

void json_writer_clear(struct json_writer *json)
{
    free(json->text);
    *json = (struct json_writer){0};
}

static void put(struct json_writer *json, const char *text)
{
    json_write_raw(json, text, strlen(text));
}

static void put_quoted(struct json_writer *json, const char *text)
{
    put(json, "\"");
    while (*text) {
        unsigned char first = (unsigned char)*text;
        size_t length = utf8_length(text);
        if (length == 0 || first < ' ' || first == '"' || first == '\\') {
            char escape[8];
            snprintf(escape, sizeof escape, "\\u%04x", length == 0 ? 0xfffd : first);
            put(json, escape);
            text++;
        } else {
            json_write_raw(json, text, length);
            text += length;
        }
    }
    put(json, "\"");
}

static void begin_value(struct json_writer *json, const char *key)
{
    if (json->length > 0 && !strchr("{[", json->text[json->length - 1]))
        put(json, ",");
    if (key) {
        put_quoted(json, key);
        put(json, ":");
    }
}

static void put_value(struct json_writer *json, const char *key, const char *text)
{
    begin_value(json, key);
    put(json, text);
}

void json_write_null(struct json_writer *json, const char *key)
{
    put_value(json, key, "null");
}

void json_write_string(struct json_writer *json, const char *key, const char *value)
{
    if (!value) {
        json_write_null(json, key);
        return;
    }
    begin_value(json, key);
    put_quoted(json, value);
}

void json_write_number(struct json_writer *json, const char *key, double value)
{
    if (!isfinite(value)) {
        json_write_null(json, key);
        return;
    }
    char text[48];
    snprintf(text, sizeof text, "%.9g", value);
    /* Any other bytes are the locale's decimal separator. */
    static const char plain[] = "0123456789+-e";
    char *point = text + strspn(text, plain);
    if (*point) {
        const char *rest = point + strcspn(point, plain);
        *point = '.';
        memmove(point + 1, rest, strlen(rest) + 1);
    }
    put_value(json, key, text);
}

void json_write_integer(struct json_writer *json, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    put_value(json, key, text);
}

void json_write_bool(struct json_writer *json, const char *key, bool value)
{
    put_value(json, key, value ? "true" : "false");
}

void json_begin_object(struct json_writer *json, const char *key)
{
    put_value(json, key, "{");
}

void json_end_object(struct json_writer *json)
{
    put(json, "}");
}

void json_begin_array(struct json_writer *json, const char *key)
{
    put_value(json, key, "[");
}

void json_end_array(struct json_writer *json)
{
    put(json, "]");
}
