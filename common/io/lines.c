#include "common/io/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <zlib.h>

#define CHUNK_BYTES 65536

enum encoding {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG
};

struct lines {
    gzFile file;
    enum encoding encoding;
    long number;
    bool exhausted;
    bool after_cr;     /* so an LF that comes next belongs to the line before */
    size_t start, end; /* the unread part of text */
    char text[LINES_MAX_BYTES + CHUNK_BYTES + 1];
};

static int check_stream(struct lines *lines, struct errmsg *err)
{
    int code;
    gzerror(lines->file, &code);
    if (code == Z_OK)
        return 0;
    if (code == Z_ERRNO)
        return error_set(err, "%s", strerror(errno));
    return error_set(err, "the compressed data is %s",
                     code == Z_BUF_ERROR ? "cut short" : "damaged");
}

/* One UTF-16 code unit, or a negative number at the end. */
static long read_unit(struct lines *lines)
{
    int first = gzgetc(lines->file);
    int second = gzgetc(lines->file);
    if (first < 0)
        return -1;
    if (second < 0)
        return 0xFFFD;
    return lines->encoding == UTF16_BIG ? first << 8 | second : second << 8 | first;
}

static int put_utf8(char *out, long code)
{
    static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (int i = trailing; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(leads[trailing] | code);
    return trailing + 1;
}

static int read_utf16(struct lines *lines, char *out, struct errmsg *err)
{
    int used = 0;
    long code;
    while (used <= CHUNK_BYTES - 4 && (code = read_unit(lines)) >= 0) {
        if (code >> 11 == 0xD800 >> 11) {
            long low = read_unit(lines);
            if (code >= 0xDC00 || low < 0xDC00 || low > 0xDFFF)
                return error_set(err, "the UTF-16 text is damaged");
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        }
        used += put_utf8(out + used, code);
    }
    return used;
}

/* Moves the unread text to the front, and adds a chunk. */
static int refill(struct lines *lines, struct errmsg *err)
{
    lines->end -= lines->start;
    memmove(lines->text, lines->text + lines->start, lines->end);
    lines->start = 0;
    char *out = lines->text + lines->end;
    int count = lines->encoding == UTF8 ? gzread(lines->file, out, CHUNK_BYTES)
                                        : read_utf16(lines, out, err);
    if (check_stream(lines, err) < 0 || count < 0)
        return -1;
    lines->exhausted = count == 0;
    lines->end += (size_t)count;
    lines->text[lines->end] = '\0';
    return 0;
}

static int detect_encoding(struct lines *lines, struct errmsg *err)
{
    unsigned char head[4] = {0};
    int count = gzread(lines->file, head, sizeof head);
    if (check_stream(lines, err) < 0)
        return -1;
    if (memcmp(head, "PK\3\4", 4) == 0 || memcmp(head, "\xD0\xCF\x11\xE0", 4) == 0)
        return error_set(err, "it is a workbook or an archive; save the table as CSV");
    if (memcmp(head, "\xFF\xFE", 2) == 0 || (count == 4 && head[0] && !head[1] && !head[3]))
        lines->encoding = UTF16_LITTLE;
    else if (memcmp(head, "\xFE\xFF", 2) == 0 || (!head[0] && head[1] && !head[2]))
        lines->encoding = UTF16_BIG;
    while (count > 0)
        gzungetc(head[--count], lines->file);
    return 0;
}

static gzFile open_stream(const char *path)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    gzFile file = gzdopen(fd, "rb");
    if (!file)
        close(fd);
    return file;
}

struct lines *lines_open(const char *path, struct errmsg *err)
{
    struct lines *lines = calloc(1, sizeof *lines);
    if (!lines || !(lines->file = open_stream(path)))
        error_format(err, "%s", strerror(errno));
    else if (detect_encoding(lines, err) == 0)
        return lines;
    lines_close(lines);
    return NULL;
}

void lines_close(struct lines *lines)
{
    if (lines && lines->file)
        gzclose(lines->file);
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
        if (refill(lines, err) < 0)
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
    *text = strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? line + 3 : line;
    return 1;
}

long lines_number(const struct lines *lines)
{
    return lines->number;
}
