/* The numbers of one table, where the decimal mark may be a point or a comma. */
#ifndef WEFT_COMMON_IO_NUMERAL_H
#define WEFT_COMMON_IO_NUMERAL_H

#include <stdbool.h>

#include "common/util/error.h"

/* What is known of a file's conventions. Reading a number updates it. */
struct numeral_style {
    char mark;       /* '.' or ',' once a number has had one; else 0 */
    bool semicolons; /* separate the cells, which suggests a decimal comma */
};

/* Reads a finite number from `min` to `max`. Refuses a change of decimal mark, and a comma that
 * might as well separate thousands. */
int numeral_read(struct numeral_style *style, const char *text, double min, double max,
                 double *value, struct errmsg *err);

/* Likewise, for a whole number. */
int numeral_read_whole(struct numeral_style *style, const char *text, long min, long max,
                       long *value, struct errmsg *err);

#endif
