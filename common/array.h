/* Small helpers for arrays and bounds. */
#ifndef WEFT_COMMON_ARRAY_H
#define WEFT_COMMON_ARRAY_H

#include <sys/param.h> /* MIN and MAX */

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#endif
