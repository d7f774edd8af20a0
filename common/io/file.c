#include "common/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <zlib.h>

#include "common/util/array.h"

enum {
    CHUNK_BYTES = 1 << 16,
    MAX_READ_BYTES = 1 << 30 /* gzread() counts in ints */
};

struct buffer {
    char *bytes;
    size_t length;
};

static int refuse_size(size_t max_bytes, struct errmsg *err)
{
    if (max_bytes >= 1 << 20)
        return error_set(err, "it is over the limit of %zu MiB", max_bytes >> 20);
    return error_set(err, "it is over the limit of %zu bytes", max_bytes);
}

static int check_stream(gzFile in, struct errmsg *err)
{
    int code;
    gzerror(in, &code);
    if (code == Z_OK)
        return 0;
    if (code == Z_ERRNO)
        return error_set(err, "%s", strerror(errno));
    return error_set(err, "its gzip data is %s", code == Z_BUF_ERROR ? "truncated" : "damaged");
}

static int read_stream(gzFile in, size_t capacity, size_t max_bytes, struct buffer *text,
                       struct errmsg *err)
{
    for (;; capacity = MIN(2 * capacity, max_bytes + 1)) {
        char *larger = realloc(text->bytes, capacity + 1);
        if (!larger)
            return error_set(err, "out of memory");
        text->bytes = larger;
        while (text->length < capacity) {
            size_t room = MIN(capacity - text->length, MAX_READ_BYTES);
            int got = gzread(in, text->bytes + text->length, (unsigned)room);
            if (got <= 0) {
                text->bytes[text->length] = '\0';
                return check_stream(in, err);
            }
            text->length += (size_t)got;
            if (text->length > max_bytes)
                return refuse_size(max_bytes, err);
        }
    }
}

static int convert_utf16(struct buffer *text, struct errmsg *err)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((long)converter == -1)
        return error_set(err, "it is UTF-16 text; save it as UTF-8");
    size_t room = text->length / 2 * 3;
    char *converted = malloc(room + 1);
    char *from = text->bytes;
    char *to = converted;
    bool done = converted && iconv(converter, &from, &text->length, &to, &room) != (size_t)-1;
    iconv_close(converter);
    free(text->bytes);
    text->bytes = converted;
    if (!done)
        return error_set(err, converted ? "its UTF-16 text is damaged" : "out of memory");
    *to = '\0';
    text->length = (size_t)(to - converted);
    return 0;
}

static int undo_byte_order_mark(struct buffer *text, struct errmsg *err)
{
    if (strncmp(text->bytes, "\xff\xfe", 2) == 0 || strncmp(text->bytes, "\xfe\xff", 2) == 0)
        return convert_utf16(text, err);
    if (strncmp(text->bytes, "\xef\xbb\xbf", 3) == 0) {
        text->length -= 3;
        memmove(text->bytes, text->bytes + 3, text->length + 1);
    }
    return 0;
}

/* Closes `fd`. */
static int read_descriptor(int fd, size_t max_bytes, struct buffer *text, struct errmsg *err)
{
    struct stat status;
    size_t size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    gzFile in = size <= max_bytes ? gzdopen(fd, "rb") : NULL;
    if (!in) {
        close(fd);
        return size > max_bytes ? refuse_size(max_bytes, err) : error_set(err, "out of memory");
    }
    gzbuffer(in, CHUNK_BYTES);
    int result = read_stream(in, size + CHUNK_BYTES, max_bytes, text, err);
    gzclose(in);
    return result;
}

char *file_read(const char *path, size_t max_bytes, size_t *length, struct errmsg *err)
{
    int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_format(err, "%s", strerror(errno));
        return NULL;
    }
    struct buffer text = {0};
    if (read_descriptor(fd, max_bytes, &text, err) < 0 || undo_byte_order_mark(&text, err) < 0) {
        free(text.bytes);
        return NULL;
    }
    *length = text.length;
    return text.bytes;
}

/* Closes `fd`, which may be the -1 of a failed open(). Sets errno on failure. */
static int write_descriptor(int fd, const char *content, size_t length, bool durable)
{
    if (fd < 0)
        return -1;
    while (length > 0) {
        ssize_t written = write(fd, content, length);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            break;
        content += written;
        length -= (size_t)written;
    }
    bool failed = length > 0 || (durable && fsync(fd) < 0);
    int cause = errno;
    if (close(fd) < 0)
        return -1;
    errno = cause;
    return failed ? -1 : 0;
}

/* `old` is the file that is there now, or NULL. Sets errno on failure. */
static int write_and_rename(const char *path, const struct stat *old, const char *content,
                            size_t length)
{
    /* mkstemp() would ignore the umask. */
    unsigned suffix;
    if (getrandom(&suffix, sizeof suffix, GRND_NONBLOCK) < 0)
        suffix = (unsigned)getpid();
    char draft[PATH_MAX + 16];
    snprintf(draft, sizeof draft, "%.*s.%08x", PATH_MAX, path, suffix);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -1;
    if (old)
        fchmod(fd, old->st_mode & 0777);
    if (write_descriptor(fd, content, length, true) == 0 && rename(draft, path) == 0)
        return 0;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return -1;
}

int file_replace(const char *path, const char *content, size_t length, struct errmsg *err)
{
    struct stat old;
    char target[PATH_MAX];
    int result;
    if (stat(path, &old) < 0)
        result = write_and_rename(path, NULL, content, length);
    else if (S_ISREG(old.st_mode) && realpath(path, target))
        result = write_and_rename(target, &old, content, length);
    else
        result = write_descriptor(open(path, O_WRONLY | O_CLOEXEC), content, length, false);
    return result < 0 ? error_set(err, "cannot write %s: %s", path, strerror(errno)) : 0;
}

int file_print(const char *path, file_printer *print, const void *context, struct errmsg *err)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out)
        print(out, context);
    int result = out && fclose(out) == 0 ? file_replace(path, text, length, err)
                                         : error_set(err, "cannot write %s: out of memory", path);
    free(text);
    return result;
}

int file_refuse_same(const char *input, const char *output, struct errmsg *err)
{
    struct stat in, out;
    if (output && stat(input, &in) == 0 && stat(output, &out) == 0 && S_ISREG(in.st_mode) &&
        in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        return error_set(err, "will not write over the input, %s; choose another name", input);
    return 0;
}
