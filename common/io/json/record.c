#include "common/io/json/record.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/io/file.h"

static const char blanks[] = " \t\r\n";

int record_check_start(const char *text, size_t length, struct errmsg *err)
{
    size_t start = strspn(text, blanks);
    if (text[start] != '{')
        return error_set(err, start == length ? "it is empty" : "it is not a JSON object");
    return 0;
}

int record_check(const struct record_kind *kind, json_object *record, struct errmsg *err)
{
    double format = record_number(record, "format");
    if (!(format >= 1) || format != floor(format))
        return error_set(err, "it is not a Weft %s: it has no \"format\" number", kind->noun);
    if (format > kind->format)
        return error_set(err, "it has format %.0f, and this Weft reads up to %d; use a newer Weft",
                         format, kind->format);
    if (!json_object_object_get_ex(record, kind->marker, NULL))
        return error_set(err, "it is not a Weft %s: it has no \"%s\"", kind->noun, kind->marker);
    return 0;
}

int record_save(const struct record_kind *kind, const char *path, json_object *record,
                struct errmsg *err)
{
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    json_object_object_add(record, "format", json_object_new_int(kind->format));
    const char *json = json_object_to_json_string_ext(record, style);
    char *text;
    int length = json ? asprintf(&text, "%s\n", json) : -1;
    if (length < 0)
        return error_set(err, "cannot write %s: out of memory", path);
    int result = (size_t)length > kind->max_bytes
                     ? error_set(err, "cannot write %s: a %s may have %zu bytes at most", path,
                                 kind->noun, kind->max_bytes)
                     : file_replace(path, text, (size_t)length, err);
    free(text);
    return result;
}

json_object *record_member(json_object *object, const char *key, json_type type)
{
    json_object *member = json_object_object_get(object, key);
    return json_object_is_type(member, type) ? member : NULL;
}

double record_number(json_object *object, const char *key)
{
    json_object *member = json_object_object_get(object, key);
    if (!json_object_is_type(member, json_type_double) &&
        !json_object_is_type(member, json_type_int))
        return NAN;
    double number = json_object_get_double(member);
    return isfinite(number) ? number : NAN;
}

bool record_flag(json_object *object, const char *key)
{
    return json_object_get_boolean(record_member(object, key, json_type_boolean));
}

const char *record_text(json_object *object, const char *key)
{
    return json_object_get_string(record_member(object, key, json_type_string));
}
