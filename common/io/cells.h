/* Splits one row of a table into cells, for common/io/table.c. */
#ifndef WEFT_COMMON_IO_CELLS_H
#define WEFT_COMMON_IO_CELLS_H

#include <stdbool.h>

#include "common/io/lines.h"

#define CELLS_MAX 1024

struct cells {
    char separator; /* a blank stands for any run of blanks and tabs */
    bool quoting;
    int count;
    const char *items[CELLS_MAX]; /* without the blanks around them */
    char store[LINES_MAX_BYTES + 2];
};

/* A quoted cell may continue in the next lines of `more`, unless that is NULL. */
int cells_split(struct cells *cells, const char *text, struct lines *more, struct errmsg *err);

/* The number of cells, without empty ones at the end. */
int cells_filled_width(const struct cells *cells);

#endif
