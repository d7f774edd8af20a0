#include "pmpi/report/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/array.h"
#include "pmpi/core/output.h"
#include "pmpi/core/world.h"
#include "pmpi/report/path.h"

static struct {
    int fd;
    int cause; /* of the first failure */
    char target[PATH_MAX];
    char draft[PATH_MAX + 48]; /* empty if the target itself is open */
    size_t length;
    char buffer[65536];
} file;

void report_file_fail(int cause)
{
    if (file.cause == 0)
        file.cause = cause;
}

static void check(int result)
{
    if (result < 0)
        report_file_fail(errno);
}

/* A replacement keeps the permissions of the file, and any link to it. */
static bool open_draft(const char *path)
{
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (exists && S_ISLNK(status.st_mode)) {
        if (!realpath(path, file.target) || stat(file.target, &status) < 0)
            return false;
    } else if (snprintf(file.target, sizeof file.target, "%s", path) >= (int)sizeof file.target) {
        return false;
    }
    if (exists && (!S_ISREG(status.st_mode) || access(file.target, W_OK) < 0))
        return false;
    snprintf(file.draft, sizeof file.draft, "%s.%" PRIx32 "-%d-%d", file.target, (uint32_t)world.id,
             world.rank, (int)getpid());
    file.fd = open(file.draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    if (file.fd >= 0 && exists)
        fchmod(file.fd, status.st_mode & ACCESSPERMS);
    return file.fd >= 0;
}

void report_file_open(const char *path)
{
    file.cause = 0;
    file.length = 0;
    bool is_standard = report_path_is_standard();
    if (!is_standard && open_draft(path))
        return;
    *file.draft = '\0';
    /* A pipe that nobody reads must not hold up the job. */
    int flags = O_WRONLY | O_CLOEXEC | (is_standard ? O_APPEND : O_TRUNC);
    file.fd = open(path, flags | O_CREAT | O_NONBLOCK, 0666);
    check(file.fd < 0 ? -1 : fcntl(file.fd, F_SETFL, flags));
}

static void flush(void)
{
    if (file.cause == 0)
        check(output_write(file.fd, file.buffer, file.length, OUTPUT_HERE));
    file.length = 0;
}

void report_file_put(const char *text, size_t length)
{
    while (length > 0) {
        size_t part = MIN(length, sizeof file.buffer - file.length);
        memcpy(file.buffer + file.length, text, part);
        file.length += part;
        text += part;
        length -= part;
        if (file.length == sizeof file.buffer)
            flush();
    }
}

void report_file_put_record(struct json_writer *record)
{
    if (record->failed)
        report_file_fail(ENOMEM);
    report_file_put(record->text, record->length);
    json_writer_clear(record);
}

void report_file_set_status(const struct report_status *status)
{
    char text[REPORT_STATUS_BYTES + 1];
    report_status_format(status, text);
    flush();
    if (file.cause == 0)
        check(output_write(file.fd, text, REPORT_STATUS_BYTES, 0));
}

int report_file_close(void)
{
    flush();
    if (file.fd >= 0)
        check(close(file.fd));
    if (*file.draft && file.cause == 0)
        check(rename(file.draft, file.target));
    if (file.cause == 0)
        return 0;
    if (*file.draft)
        unlink(file.draft);
    errno = file.cause;
    return -1;
}
