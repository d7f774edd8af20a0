/* A record is a JSON object in a file of its own, whose "format" key gives its version.
 * Paths are as for common/io/file.h. */
#ifndef WEFT_COMMON_IO_JSON_RECORD_H
#define WEFT_COMMON_IO_JSON_RECORD_H

#include <stdbool.h>
#include <stddef.h>

#include <json-c/json.h>

#include "common/util/error.h"

struct record_kind {
    const char *noun;   /* for messages, such as "report" */
    const char *marker; /* a key that every record of this kind has, and no other kind */
    int format;         /* the version that is written; every older one from 1 is read */
    size_t max_bytes;   /* under 2 GiB */
};

/* Sets the object's "format", and replaces the file in one step. The caller keeps the object. */
int record_save(const struct record_kind *kind, const char *path, json_object *record,
                struct errmsg *err);

/* For a reader. The first checks that the NUL-terminated text starts with an object; the second,
 * that the parsed object is of this kind and in a known format. Errors give only the cause. */
int record_check_start(const char *text, size_t length, struct errmsg *err);
int record_check(const struct record_kind *kind, json_object *record, struct errmsg *err);

/* An object's member as a finite number, else NAN. `object` may be NULL or of another type. */
double record_number(json_object *object, const char *key);

/* Whether the member is the boolean true. */
bool record_flag(json_object *object, const char *key);

/* The member as a string, else NULL. The object owns it. */
const char *record_text(json_object *object, const char *key);

/* The member as a value of this type, else NULL. The object owns it. */
json_object *record_member(json_object *object, const char *key, json_type type);

#endif
