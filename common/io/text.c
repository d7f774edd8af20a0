#include "common/io/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <zlib.h>

/* Real tables shrink to about a tenth. This keeps the work in proportion to the file's size. */
#define MAX_EXPANSION 200
#define EXPANSION_CHECKED_FROM_BYTES (64L << 20)

struct text_stream {
    gzFile file;
    iconv_t decoder; /* NULL for UTF-8 */
    size_t raw_bytes;
    char raw[TEXT_CHUNK_BYTES]; /* UTF-16 that is not decoded yet */
};

static int read_raw(struct text_stream *stream, void *out, size_t size, struct errmsg *err)
{
    int code, count = gzread(stream->file, out, (unsigned)size);
    gzerror(stream->file, &code);
    z_off_t expanded = gztell(stream->file);
    z_off_t compressed = expanded > EXPANSION_CHECKED_FROM_BYTES ? gzoffset(stream->file) : -1;
    if (compressed > 0 && expanded / compressed > MAX_EXPANSION)
        return error_set(err, "its gzip data expands over %d times; decompress it first",
                         MAX_EXPANSION);
    if (code == Z_OK)
        return count;
    if (code == Z_ERRNO)
        return error_set(err, "%s", strerror(errno));
    return error_set(err, "its gzip data is %s", code == Z_BUF_ERROR ? "truncated" : "damaged");
}

/* Without a byte-order mark, UTF-16 shows in the zero bytes of its first two characters. */
static int choose_decoder(struct text_stream *stream, struct errmsg *err)
{
    unsigned char head[4] = {0};
    int count = read_raw(stream, head, sizeof head, err);
    if (count < 0)
        return -1;
    const char *encoding = NULL;
    if (memcmp(head, "\xFF\xFE", 2) == 0 || (count == 4 && head[0] && !head[1] && !head[3]))
        encoding = "UTF-16LE";
    else if (memcmp(head, "\xFE\xFF", 2) == 0 || (!head[0] && head[1] && !head[2]))
        encoding = "UTF-16BE";
    while (count > 0)
        gzungetc(head[--count], stream->file);
    iconv_t decoder = encoding ? iconv_open("UTF-8", encoding) : NULL;
    if ((long)decoder == -1)
        return error_set(err, "it is UTF-16 text; save it as UTF-8");
    stream->decoder = decoder;
    return 0;
}

struct text_stream *text_open(const char *path, struct errmsg *err)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    struct text_stream *stream = fd < 0 ? NULL : calloc(1, sizeof *stream);
    if (!stream || !(stream->file = gzdopen(fd, "rb"))) {
        error_format(err, "%s", strerror(errno));
        if (fd >= 0)
            close(fd);
    } else if (choose_decoder(stream, err) == 0) {
        return stream;
    }
    text_close(stream);
    return NULL;
}

void text_close(struct text_stream *stream)
{
    if (stream && stream->file)
        gzclose(stream->file);
    if (stream && stream->decoder)
        iconv_close(stream->decoder);
    free(stream);
}

ssize_t text_read(struct text_stream *stream, char *out, size_t size, struct errmsg *err)
{
    if (!stream->decoder)
        return read_raw(stream, out, size, err);
    int count = read_raw(stream, stream->raw + stream->raw_bytes,
                         sizeof stream->raw - stream->raw_bytes, err);
    if (count < 0)
        return -1;
    stream->raw_bytes += (size_t)count;
    char *from = stream->raw, *to = out;
    /* Half a character at the end of the file becomes the replacement character. */
    if (stream->raw_bytes == 1) {
        stream->raw_bytes = 0;
        return (char *)mempcpy(out, "\xEF\xBF\xBD", 3) - out;
    }
    /* It stops at a full buffer or at invalid text. The latter fails once nothing precedes it. */
    iconv(stream->decoder, &from, &stream->raw_bytes, &to, &size);
    memmove(stream->raw, from, stream->raw_bytes);
    if (to == out && stream->raw_bytes > 0)
        return error_set(err, "its UTF-16 text is damaged");
    return to - out;
}
