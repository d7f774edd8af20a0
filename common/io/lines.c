#include "common/io/lines.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/io/text.h"

struct lines {
    struct text_stream *stream;
    long number;
    bool exhausted;
    bool after_cr;     /* so an LF that comes next belongs to the line before */
    size_t start, end; /* the unread part of text */
    char text[LINES_MAX_BYTES + TEXT_CHUNK_BYTES + 1];
};

/* Moves the unread text to the front, and reads up to `size` more bytes. */
static int refill(struct lines *lines, size_t size, struct errmsg *err)
{
    lines->end -= lines->start;
    memmove(lines->text, lines->text + lines->start, lines->end);
    lines->start = 0;
    ssize_t count = text_read(lines->stream, lines->text + lines->end, size, err);
    if (count < 0)
        return -1;
    lines->exhausted = count == 0;
    lines->end += (size_t)count;
    lines->text[lines->end] = '\0';
    return 0;
}

struct lines *lines_open(const char *path, struct errmsg *err)
{
    struct lines *lines = calloc(1, sizeof *lines);
    if (!lines) {
        error_format(err, "out of memory");
    } else if ((lines->stream = text_open(path, err)) && refill(lines, 4, err) == 0) {
        if (strcmp(lines->text, "PK\3\4") != 0 && strcmp(lines->text, "\xD0\xCF\x11\xE0") != 0)
            return lines;
        error_format(err, "it is a workbook or an archive; save the table as CSV");
    }
    lines_close(lines);
    return NULL;
}

void lines_close(struct lines *lines)
{
    if (lines)
        text_close(lines->stream);
    free(lines);
}

int lines_next(struct lines *lines, const char **text, struct errmsg *err)
{
    lines->number++;
    size_t length;
    for (;;) {
        if (lines->after_cr && lines->start < lines->end) {
            lines->start += lines->text[lines->start] == '\n';
            lines->after_cr = false;
        }
        length = strcspn(lines->text + lines->start, "\r\n");
        if (length > LINES_MAX_BYTES)
            return error_set(err, "the line is longer than the limit of 1 MiB");
        if (lines->start + length < lines->end || lines->exhausted)
            break;
        if (refill(lines, TEXT_CHUNK_BYTES, err) < 0)
            return -1;
    }
    if (lines->start == lines->end)
        return 0;

    char *line = lines->text + lines->start;
    lines->start += length;
    if (lines->start < lines->end) {
        if (line[length] == '\0')
            return error_set(err, "there is a NUL byte, so this is not text");
        lines->after_cr = line[length] == '\r';
        line[length] = '\0';
        lines->start++;
    }
    /* Files that were joined have a byte-order mark at the start of each. */
    *text = strncmp(line, TEXT_BYTE_ORDER_MARK, 3) == 0 ? line + 3 : line;
    return 1;
}

long lines_number(const struct lines *lines)
{
    return lines->number;
}
