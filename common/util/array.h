/* Small helpers for arrays, bounds and counts. */
#ifndef WEFT_COMMON_UTIL_ARRAY_H
#define WEFT_COMMON_UTIL_ARRAY_H

#include <sys/param.h> /* MIN and MAX */

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Rounds up. The result is 0 if there are no parts. */
static inline long divide_up(long amount, long parts)
{
    return parts > 0 ? (amount + parts - 1) / parts : 0;
}

/* The plural suffix for a noun after `count`, for messages. */
#define PLURAL(count) ((count) == 1 ? "" : "s")

#endif
