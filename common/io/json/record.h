/* A record is a JSON object in a file of its own, whose "format" key gives its version.
 * Needs json-c and zlib. Paths are as for common/io/file.h. */
#ifndef WEFT_COMMON_IO_JSON_RECORD_H
#define WEFT_COMMON_IO_JSON_RECORD_H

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

/* For a reader: does the text, which has a NUL behind it, start like a record; and is the parsed
 * object of this kind, in a version that can be read. Errors give the cause alone. */
int record_check_start(const char *text, size_t length, struct errmsg *err);
int record_check(const struct record_kind *kind, json_object *record, struct errmsg *err);

/* An object's member as a finite number, else NAN. `object` may be NULL or of another type. */
double record_number(json_object *object, const char *key);

/* Likewise as a string, else NULL. The object owns it. */
const char *record_text(json_object *object, const char *key);

/* Likewise as a value of this type, else NULL. The object owns it. */
json_object *record_member(json_object *object, const char *key, json_type type);

#endif
