/* Writes JSON text into a growing buffer, with libc alone and in any locale.
 *
 * `key` names a member of the open object, and is NULL for an element of the open array. Commas
 * are supplied. Strings may hold any bytes; what is not UTF-8 becomes U+FFFD. A NULL string and a
 * number that is not finite become null. Running out of memory sets `failed`.
 */
#ifndef WEFT_PMPI_RECORD_H
#define WEFT_PMPI_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is an empty record. */
struct record {
    char *text; /* ends with NUL, once there is any */
    size_t length;
    size_t capacity;
    bool failed;
};

void record_string(struct record *record, const char *key, const char *value);
/* common/record.h, which reads records, has a function of this name too. */
void record_number(struct record *record, const char *key, double value) __asm__("record_double");
void record_integer(struct record *record, const char *key, int64_t value);
void record_bool(struct record *record, const char *key, bool value);
void record_null(struct record *record, const char *key);

void record_object_begin(struct record *record, const char *key);
void record_object_end(struct record *record);
void record_array_begin(struct record *record, const char *key);
void record_array_end(struct record *record);

/* Adds text as it stands. */
void record_append(struct record *record, const char *text, size_t length);

/* Frees the text, and leaves an empty record. */
void record_clear(struct record *record);

#endif
