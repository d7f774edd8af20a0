/* Helpers to fill the object that --json prints. NAN and NULL become null. */
#ifndef WEFT_CLI_LIB_JSON_H
#define WEFT_CLI_LIB_JSON_H

#include "cli/lib/output.h"

static inline void json_put_number(json_object *object, const char *key, double value)
{
    json_object_object_add(object, key, output_json_number(value));
}

static inline void json_put_count(json_object *object, const char *key, size_t count)
{
    json_object_object_add(object, key, json_object_new_int64((int64_t)count));
}

static inline void json_put_flag(json_object *object, const char *key, bool flag)
{
    json_object_object_add(object, key, json_object_new_boolean(flag));
}

static inline void json_put_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

/* These three return the new, empty value, which its parent owns. */
static inline json_object *json_put_object(json_object *object, const char *key)
{
    json_object *child = json_object_new_object();
    json_object_object_add(object, key, child);
    return child;
}

static inline json_object *json_put_array(json_object *object, const char *key)
{
    json_object *child = json_object_new_array();
    json_object_object_add(object, key, child);
    return child;
}

static inline json_object *json_append_object(json_object *array)
{
    json_object *child = json_object_new_object();
    json_object_array_add(array, child);
    return child;
}

#endif
