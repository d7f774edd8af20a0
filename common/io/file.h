/* Whole files, read within a limit and replaced in one step.
 *
 * These functions follow symbolic links, so root must not use them on a path that a job controls.
 */
#ifndef WEFT_COMMON_IO_FILE_H
#define WEFT_COMMON_IO_FILE_H

#include <stddef.h>
#include <stdio.h>

#include "common/util/error.h"

/* Reads a text file, or standard input for "-". It is decoded as common/io/text.h says, without its
 * byte-order mark. Returns NUL-terminated text, which the caller frees, or NULL. The error gives
 * only the cause; the caller adds the action and the path. */
char *file_read(const char *path, size_t max_bytes, size_t *length, struct errmsg *err);

/* Replaces the file atomically: after a failure or a crash it still has its old content. A device
 * or a pipe is simply written to. The error names the path. */
int file_replace(const char *path, const char *content, size_t length, struct errmsg *err);

/* The same, with the content that `print` writes. */
typedef void file_printer(FILE *out, const void *context);
int file_print(const char *path, file_printer *print, const void *context, struct errmsg *err);

/* Fails if writing `output`, which may be NULL, would destroy the file `input`. */
int file_refuse_same(const char *input, const char *output, struct errmsg *err);

#endif
