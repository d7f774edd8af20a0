/* Rows of fields from one of Slurm's commands. Those quote nothing, and a job's name may hold any
 * byte, newlines too. So each field ends with a random word, which no job can predict. */
#ifndef WEFT_CLI_LIB_ROWS_H
#define WEFT_CLI_LIB_ROWS_H

#include <stddef.h>

#include "common/util/error.h"

#define ROWS_MAX_FIELDS 32

struct row_delimiter {
    char text[24];
};
struct row_delimiter rows_delimiter(void);

/* The fields may be changed, and last only for the call. */
typedef int row_visitor(char *const fields[], void *context, struct errmsg *err);

/* Runs the command, which must end each of a row's fields with rows_delimiter(), and the row with a
 * newline. Times are in seconds since the epoch. Stops if `visit` fails. */
int rows_read(const char *const argv[], size_t field_count, row_visitor *visit, void *context,
              struct errmsg *err);

/* The same for squeue or sinfo. `argv` lacks --noheader and --Format, and `format` is as in
 * "JobID,State".
 */
int rows_read_format(const char *const argv[], const char *format, row_visitor *visit,
                     void *context, struct errmsg *err);

size_t rows_count_fields(const char *format);

#endif
