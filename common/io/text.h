/* A file's content as UTF-8, however it was saved: plain or gzip; UTF-8, or UTF-16 with or without
 * a byte-order mark. Errors give only the cause; the caller adds the action and the path. */
#ifndef WEFT_COMMON_IO_TEXT_H
#define WEFT_COMMON_IO_TEXT_H

#include <sys/types.h>

#include "common/util/error.h"

#define TEXT_BYTE_ORDER_MARK "\xEF\xBB\xBF" /* left in the text, for the caller to skip */
#define TEXT_CHUNK_BYTES 65536

struct text_stream;

/* "-" is standard input. */
struct text_stream *text_open(const char *path, struct errmsg *err);
void text_close(struct text_stream *stream);

/* Reads up to `size` bytes, which must be from 4 to TEXT_CHUNK_BYTES. Returns their number, 0 at
 * the end of the file, or -1. */
ssize_t text_read(struct text_stream *stream, char *out, size_t size, struct errmsg *err);

#endif
