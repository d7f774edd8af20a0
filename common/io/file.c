#include "common/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io/text.h"

static int refuse_size(size_t max_bytes, struct errmsg *err)
{
    if (max_bytes >= 1 << 20)
        return error_set(err, "it is over the limit of %zu MiB", max_bytes >> 20);
    return error_set(err, "it is over the limit of %zu bytes", max_bytes);
}

/* The caller frees *text, also after a failure. */
static ssize_t read_all(struct text_stream *stream, size_t max_bytes, char **text,
                        struct errmsg *err)
{
    for (size_t length = 0, capacity = 0; length <= max_bytes;) {
        if (capacity <= length + TEXT_CHUNK_BYTES) {
            capacity = 2 * (length + TEXT_CHUNK_BYTES);
            char *larger = realloc(*text, capacity);
            if (!larger)
                return error_set(err, "out of memory");
            *text = larger;
        }
        ssize_t count = text_read(stream, *text + length, TEXT_CHUNK_BYTES, err);
        if (count <= 0)
            return count < 0 ? -1 : (ssize_t)length;
        length += (size_t)count;
    }
    return refuse_size(max_bytes, err);
}

char *file_read(const char *path, size_t max_bytes, size_t *length, struct errmsg *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size > max_bytes) {
        refuse_size(max_bytes, err);
        return NULL;
    }
    char *text = NULL;
    struct text_stream *stream = text_open(path, err);
    ssize_t count = stream ? read_all(stream, max_bytes, &text, err) : -1;
    text_close(stream);
    if (count < 0) {
        free(text);
        return NULL;
    }
    text[count] = '\0';
    *length = (size_t)count;
    if (strncmp(text, TEXT_BYTE_ORDER_MARK, 3) == 0) {
        *length -= 3;
        memmove(text, text + 3, *length + 1);
    }
    return text;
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
    char temporary[PATH_MAX + 16];
    snprintf(temporary, sizeof temporary, "%.*s.%08x", PATH_MAX, path, suffix);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -1;
    if (old)
        fchmod(fd, old->st_mode & 0777);
    if (write_descriptor(fd, content, length, true) == 0 && rename(temporary, path) == 0)
        return 0;
    int cause = errno;
    unlink(temporary);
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
        return error_set(err, "refusing to overwrite the input file %s; choose another name",
                         input);
    return 0;
}
