/* Small helpers for arrays, bounds and counts. */
#ifndef WEFT_COMMON_UTIL_ARRAY_H
#define WEFT_COMMON_UTIL_ARRAY_H

#include <sys/param.h> /* MIN and MAX */

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* The plural suffix for a noun after `count`, for messages. */
#define PLURAL(count) ((count) == 1 ? "" : "s")

#endif
