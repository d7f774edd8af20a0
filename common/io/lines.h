/* The lines of a file that common/io/text.h decodes. They may end in LF, CRLF or CR. */
#ifndef WEFT_COMMON_IO_LINES_H
#define WEFT_COMMON_IO_LINES_H

#include <stddef.h>

#include "common/util/error.h"

#define LINES_MAX_BYTES ((size_t)1 << 20) /* in one line */

struct lines;

/* "-" is standard input. Errors give only the cause; the caller adds the path. */
struct lines *lines_open(const char *path, struct errmsg *err);
void lines_close(struct lines *lines);

/* Returns 1 and a line in UTF-8 without its end, which lasts until the next call; 0 at the end of
 * the file; or -1. */
int lines_next(struct lines *lines, const char **text, struct errmsg *err);

/* The number, from 1, of the line that lines_next() last returned or failed on. */
long lines_number(const struct lines *lines);

#endif
