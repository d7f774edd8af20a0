/* The reader of all tables, and a writer of CSV cells. doc/tables.md says what is accepted.
 *
 * A table is read a row at a time in constant memory. The caller lists the columns that it wants,
 * and asks for cells by their place in that list:
 *
 *     enum { RANK, SECONDS };
 *     static const struct table_column columns[] = {{.name = "rank"}, {.name = "seconds"}, {0}};
 *
 *     struct table *table = table_open(path, columns, err);
 *     while ((status = table_next(table, err)) > 0)
 *         if (table_number(table, SECONDS, 0, 1e9, &seconds, err) < 0) ...
 *     table_close(table);
 *
 * Every error names the file and, where there is one, the line and the column.
 */
#ifndef WEFT_COMMON_IO_TABLE_H
#define WEFT_COMMON_IO_TABLE_H

#include <stdbool.h>
#include <stdio.h>

#include "common/util/error.h"

#define TABLE_MAX_TITLE_LINES 100 /* above the header, not counting comments and blank lines */
/* Blank lines, comments and the like may take this much more room than the rows before them. */
#define TABLE_MAX_SKIPPED_BYTES (4L << 20)

struct table_column {
    /* Matched without regard to case, blanks, punctuation or a unit in brackets that follows
     * (see `unit`). NULL ends the list. */
    const char *name;
    const char *alias; /* another name, used if the file lacks the first; may be NULL */
    const char *unit;  /* the only unit that the header may give in brackets, such as "s" */
    bool optional;
    /* From 1. If any column has a position, the file may also be rows of numbers without a
     * header, as the Standard Workload Format is. */
    int position;
};

struct table;

/* Opens the file, or standard input for "-", and finds the header. `columns` must outlive the
 * table. */
struct table *table_open(const char *path, const struct table_column *columns, struct errmsg *err);
void table_close(struct table *table);

/* Moves to the next row. Returns 1, 0 at the end, or -1. A table may have no rows. */
int table_next(struct table *table, struct errmsg *err);

/* From now on, if the cells are separated by '|', table_next() counts rows of the wrong width in
 * *count and skips them. sacct quotes nothing, and a job's name may hold a '|' or a newline. */
void table_skip_ragged_rows(struct table *table, size_t *count);

bool table_has_header(const struct table *table);
bool table_has_column(const struct table *table, int column);

/* The line on which the current row starts, and the file's name for messages. */
long table_line(const struct table *table);
const char *table_name(const struct table *table);

/* The cell without blanks around it, until the next row; "" for a column that the file lacks. */
const char *table_text(const struct table *table, int column);

/* Whether the cell is empty, or says NA, N/A, NaN, null or "-". */
bool table_is_missing(const struct table *table, int column);

/* The cell as a number from `min` to `max`, with a decimal point or comma. A missing cell is an
 * error. A tight range helps, since it can decide what "1,234" means. */
int table_number(struct table *table, int column, double min, double max, double *value,
                 struct errmsg *err);

/* Likewise a whole number, which may be written as 12.0 or 1.2e1, and is at most 2^53. */
int table_whole(struct table *table, int column, long min, long max, long *value,
                struct errmsg *err);

/* For errors that the caller finds in a row: sets "FILE: line N: ...", and returns -1. */
int table_refuse(const struct table *table, struct errmsg *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Writes text as one CSV cell. What a spreadsheet would run as a formula gets an apostrophe in
 * front, which table_text() takes off again. Print numbers directly. */
void table_write_cell(FILE *out, const char *text);

#endif
