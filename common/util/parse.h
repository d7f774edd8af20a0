/* Strict parsing of one typed value, with optional blanks around it.
 *
 * Each function returns 0, or -1 with *value unchanged and an error that quotes the text. The
 * caller adds the option's name with error_wrap(). The locale has no effect.
 */
#ifndef WEFT_COMMON_UTIL_PARSE_H
#define WEFT_COMMON_UTIL_PARSE_H

#include <stdbool.h>

#include "common/util/error.h"

/* A decimal whole number from `min` to `max`. */
int parse_long(const char *text, long min, long max, long *value, struct errmsg *err);

/* A finite decimal number from `min` to `max`. */
int parse_double(const char *text, double min, double max, double *value, struct errmsg *err);

/* yes, on, true or 1; no, off, false or 0; in any case. */
int parse_bool(const char *text, bool *value, struct errmsg *err);

/* One of `names`, which ends with NULL, in any case. *index is its position. */
int parse_choice(const char *text, const char *const names[], int *index, struct errmsg *err);

#endif
