/* One row of a table of measured speed-ups, as `weft replay` and `weft profiles import` read it. */
#ifndef WEFT_CLI_LIB_SPEEDUP_SPEEDUP_ROW_H
#define WEFT_CLI_LIB_SPEEDUP_SPEEDUP_ROW_H

#include "common/io/table.h"

#define SPEEDUP_IDLE_NAME "idle" /* as a partner */

/* A reader's list of columns starts with these. */
enum {
    COLUMN_JOB,
    COLUMN_PARTNER,
    COLUMN_SPEEDUP,
    SPEEDUP_COLUMNS
};

/* The names are valid until the table's next row. */
struct speedup_row {
    const char *job;
    const char *partner; /* NULL if the other lane was idle */
    double speedup;      /* NAN if the pair was not measured */
};

int speedup_row_read(struct table *table, struct speedup_row *row, struct errmsg *err);

#endif
