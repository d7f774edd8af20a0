#include "node/sysfs/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((format(printf, 2, 0))) static int open_path(int flags, const char *format,
                                                           va_list args)
{
    char path[PATH_MAX];
    if (vsnprintf(path, sizeof path, format, args) >= (int)sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(path, flags | O_CLOEXEC, 0600);
}

static int read_text(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    if (length < 0)
        return -1;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return 0;
}

static int close_with(int fd, int status)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return status;
}

int sysfs_open(int flags, const char *path, ...)
{
    va_list args;
    va_start(args, path);
    int fd = open_path(flags, path, args);
    va_end(args);
    return fd;
}

int sysfs_text(char *text, size_t size, const char *path, ...)
{
    va_list args;
    va_start(args, path);
    int fd = open_path(O_RDONLY, path, args);
    va_end(args);
    return fd < 0 ? -1 : close_with(fd, read_text(fd, text, size));
}

int sysfs_number(uint64_t *number, const char *path, ...)
{
    va_list args;
    va_start(args, path);
    int fd = open_path(O_RDONLY, path, args);
    va_end(args);
    return fd < 0 ? -1 : close_with(fd, sysfs_read_number(fd, number));
}

int sysfs_read_number(int fd, uint64_t *number)
{
    char text[32];
    if (read_text(fd, text, sizeof text) < 0)
        return -1;
    if (!isdigit((unsigned char)text[0])) {
        errno = EINVAL;
        return -1;
    }
    *number = strtoull(text, NULL, 10);
    return 0;
}

int sysfs_write_number(int fd, uint64_t number)
{
    char text[32];
    int length = snprintf(text, sizeof text, "%" PRIu64 "\n", number);
    return pwrite(fd, text, (size_t)length, 0) < 0 ? -1 : 0;
}
