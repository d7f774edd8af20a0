/* Writes JSON text into a growing buffer, with libc alone and in any locale.
 *
 * `key` names a member of the open object, and is NULL for an element of the open array. Commas
 * are supplied. Strings may hold any bytes; what is not UTF-8 becomes U+FFFD. A NULL string and a
 * number that is not finite become null. Running out of memory sets `failed`.
 */
#ifndef WEFT_COMMON_UTIL_JSON_WRITER_H
#define WEFT_COMMON_UTIL_JSON_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is an empty record. */
struct json_writer {
    char *text; /* ends with NUL, once there is any */
    size_t length;
    size_t capacity;
    bool failed;
};

void json_write_string(struct json_writer *json, const char *key, const char *value);
/* common/io/json/record.h, which reads records, has a function of this name too. */
void json_write_number(struct json_writer *json, const char *key,
                       double value) __asm__("record_double");
void json_write_integer(struct json_writer *json, const char *key, int64_t value);
void json_write_bool(struct json_writer *json, const char *key, bool value);
void json_write_null(struct json_writer *json, const char *key);

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/* Adds text as it stands. */
void json_write_raw(struct json_writer *json, const char *text, size_t length);

/* Frees the text, and leaves an empty record. */
void json_writer_clear(struct json_writer *json);

#endif
