/* Each rank owns one line, padded so that it can be updated in place. The line's first byte is a
 * comma, or a space in the first line that is not blank. */
#include "pmpi/report/live.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmpi/core/clock.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/output.h"
#include "pmpi/core/world.h"
#include "pmpi/report/path.h"
#include "pmpi/report/report.h"

#define LOCK_TIMEOUT_S 20
#define LOCK_RETRY_NS 1000000
/* Ranks that cannot communicate belong to the same run only if they have the same id and started
 * within this many seconds. */
#define SAME_START_S 10
#define TAIL_BYTES ((off_t)strlen(REPORT_TAIL))

static struct {
    off_t offset; /* 0 if there is none */
    size_t bytes; /* with the first byte and the newline */
} line;

/* Polls, so that a rank which was stopped while it held the lock cannot hold up the others. */
static int lock(int fd)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    uint64_t deadline_ticks = clock_ticks() + clock_ticks_in(LOCK_TIMEOUT_S);
    while (fcntl(fd, F_SETLK, &whole) < 0) {
        if ((errno != EAGAIN && errno != EACCES) || clock_ticks() > deadline_ticks)
            return -1;
        nanosleep(&(struct timespec){.tv_nsec = LOCK_RETRY_NS}, NULL);
    }
    return 0;
}

static bool read_status(int fd, struct report_status *status)
{
    char text[REPORT_STATUS_BYTES + 1] = "";
    return pread(fd, text, REPORT_STATUS_BYTES, 0) == REPORT_STATUS_BYTES &&
           report_status_parse(text, status);
}

static int start_afresh(int fd)
{
    struct json_writer text = {0};
    report_write_job(&text, NULL);
    json_write_raw(&text, REPORT_TAIL, strlen(REPORT_TAIL));
    errno = ENOMEM;
    int result =
        text.failed || ftruncate(fd, 0) < 0 ? -1 : output_write(fd, text.text, text.length, 0);
    json_writer_clear(&text);
    line.offset = 0;
    return result;
}

/* Returns 1 if the file is now this run's, 0 if a later run has taken it, or -1. */
static int claim(int fd, struct report_status *status)
{
    static bool was_ours;
    struct report_status ours = report_status(0);
    if (read_status(fd, status)) {
        bool same_start = world.agreed || llabs(status->started - ours.started) <= SAME_START_S;
        if (status->run == ours.run && same_start && status->finished < world.size)
            return was_ours = true;
        if (was_ours)
            return 0;
    }
    *status = ours;
    was_ours = start_afresh(fd) == 0;
    return was_ours ? 1 : -1;
}

/* The first non-blank byte after the file's first line, and its offset; or EOF. */
static int first_mark(int fd, off_t *offset)
{
    char block[4096];
    bool in_first_line = true;
    *offset = 0;
    for (ssize_t bytes; (bytes = pread(fd, block, sizeof block, *offset)) > 0;)
        for (ssize_t i = 0; i < bytes; i++, ++*offset) {
            if (block[i] == '\n')
                in_first_line = false;
            else if (!in_first_line && block[i] != ' ')
                return block[i];
        }
    return EOF;
}

/* The user may have removed the file, and another rank may have created it again. */
static bool line_is_there(int fd)
{
    char expected[32], found[sizeof expected];
    int length = snprintf(expected, sizeof expected, "{\"rank\":%d,", world.rank);
    return line.offset > 0 && pread(fd, found, (size_t)length, line.offset + 1) == length &&
           memcmp(found, expected, (size_t)length) == 0;
}

/* Writes `text`, pads it to a line of `bytes`, and adds `tail`, all in one step. */
static int write_padded(int fd, off_t offset, char first, const struct json_writer *text,
                        size_t bytes, const char *tail)
{
    char *padded = malloc(bytes + strlen(tail) + 1);
    if (!padded)
        return -1;
    memset(padded, ' ', bytes);
    padded[0] = first;
    if (text)
        memcpy(padded + 1, text->text, text->length);
    padded[bytes - 1] = '\n';
    size_t length = (size_t)(stpcpy(padded + bytes, tail) - padded);
    int result = output_write(fd, padded, length, offset);
    free(padded);
    return result;
}

static int line_renew(int fd, const struct json_writer *text)
{
    char first;
    if (pread(fd, &first, 1, line.offset) != 1)
        return -1;
    return write_padded(fd, line.offset, first, text, line.bytes, "");
}

static int line_remove(int fd)
{
    off_t offset;
    if (write_padded(fd, line.offset, ' ', NULL, line.bytes, "") < 0)
        return -1;
    return first_mark(fd, &offset) == ',' ? output_write(fd, " ", 1, offset) : 0;
}

/* Appends a blank line. If the disk is full, restores the closing brackets. */
static int line_reserve(int fd, size_t bytes, off_t *offset)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -1;
    *offset = status.st_size - TAIL_BYTES;
    if (write_padded(fd, *offset, ' ', NULL, bytes, REPORT_TAIL) == 0)
        return 0;
    int cause = errno;
    if (ftruncate(fd, status.st_size) == 0)
        output_write(fd, REPORT_TAIL, strlen(REPORT_TAIL), *offset);
    errno = cause;
    return -1;
}

static int line_write(int fd, const struct json_writer *text, bool may_grow)
{
    bool is_there = line_is_there(fd);
    size_t bytes = text->length + 2;
    if (is_there && bytes <= line.bytes)
        return line_renew(fd, text);

    off_t offset, mark_offset;
    if (may_grow)
        bytes += bytes / 2;
    if (line_reserve(fd, bytes, &offset) < 0 || (is_there && line_remove(fd) < 0))
        return -1;
    line.offset = offset;
    line.bytes = bytes;
    return write_padded(fd, offset, first_mark(fd, &mark_offset) == ']' ? ' ' : ',', text, bytes,
                        "");
}

static int update_locked(int fd, const struct json_writer *text, bool finished)
{
    struct report_status status;
    int claimed = claim(fd, &status);
    if (claimed <= 0 || !text)
        return claimed;
    if (line_write(fd, text, !finished) < 0)
        return -1;
    if (!finished)
        return 0;
    char status_text[REPORT_STATUS_BYTES + 1];
    status.finished++;
    report_status_format(&status, status_text);
    return output_write(fd, status_text, REPORT_STATUS_BYTES, 0);
}

/* Whether the path is a pipe, a device or a standard stream, which cannot be updated in place. */
static bool is_stream(void)
{
    struct stat status;
    return report_path_is_standard() || (stat(world.report_path, &status) == 0 &&
                                         !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static void update(const struct json_writer *text, bool finished)
{
    if (is_stream()) {
        if (!world.agreed && strcmp(world.report_path, "/dev/null") != 0)
            notes_warn("cannot write the report to %.400s: these ranks each write their own part, "
                       "which requires a regular file",
                       world.report_path);
        return;
    }
    int fd = open(world.report_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    bool locked = fd >= 0 && lock(fd) == 0;
    if (!locked || update_locked(fd, text, finished) < 0) {
        /* If ranks have agreed, only rank 0 needs to reach the file, and needs no lock. */
        if (!world.agreed || (world.rank == 0 && fd < 0))
            report_path_warn();
    }
    if (fd >= 0)
        close(fd);
}

void live_report_claim(void)
{
    update(NULL, false);
}

void live_report_update(uint64_t end_ticks, const char *ended)
{
    struct json_writer text = {0};
    report_write_rank(&text, end_ticks, ended);
    if (!text.failed)
        update(&text, !ended);
    json_writer_clear(&text);
}
