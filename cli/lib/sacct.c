#include "cli/lib/sacct.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/comment/comment.h"
#include "common/util/array.h"
#include "node/proc/child.h"

#define JOB_MAX_BYTES ((size_t)1 << 20) /* the database keeps at most 64 KiB of a field */
#define ENDED_STATES "BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO"
#define TIME_BYTES 24

/* sacct quotes nothing, and a job's name may hold any byte, newlines too. So the delimiter is a
 * random word, which no job can predict. */
struct reader {
    int fd;
    pid_t pid;
    char delimiter[24];
    char format[SACCT_MAX_FIELDS * 24]; /* the caller's, and then End */
    size_t field_count;
    char *fields[SACCT_MAX_FIELDS + 1];
    char *next, *end; /* what is left of `buffer` to read */
    char buffer[JOB_MAX_BYTES];
};

static int start_sacct(struct reader *reader, const struct sacct_query *query, struct errmsg *err)
{
    const char *since = query->jobs ? "1970-01-02" : "today";
    const char *options[][2] = {
        {"--format", reader->format},
        {"--delimiter", reader->delimiter},
        {"--state", ENDED_STATES},
        {"--starttime", query->start ? query->start : since},
        {"--endtime", query->end ? query->end : "now"},
        {"--user", query->users},
        {"--accounts", query->accounts},
        {"--partition", query->partitions},
        {"--jobs", query->jobs},
    };
    const char *argv[2 * ARRAY_LENGTH(options) + 8] = {
        "sacct", "--allocations", "--duplicates", "--noheader", "--parsable", "--noconvert"};
    size_t count = 6;
    if (!query->users)
        argv[count++] = "--allusers";
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
        if (options[i][1]) {
            argv[count++] = options[i][0];
            argv[count++] = options[i][1];
        }
    }

    int ends[2];
    if (setenv("SLURM_TIME_FORMAT", "%s", 1) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, "cannot run sacct: %s", strerror(errno));
    struct child_setup setup = {.fds = {STDIN_FILENO, ends[1], STDERR_FILENO}};
    reader->pid = child_start(argv, &setup, err);
    reader->fd = ends[0];
    reader->next = reader->end = reader->buffer;
    close(ends[1]);
    if (reader->pid > 0)
        return 0;
    close(ends[0]);
    return -1;
}

/* Splits the next job into its fields. Returns 1, 0 if the buffer has only a part of it, or -1. */
static int split_job(struct reader *reader, struct errmsg *err)
{
    size_t length = strlen(reader->delimiter);
    char *at = reader->next, *ends[SACCT_MAX_FIELDS + 1];
    for (size_t i = 0; i < reader->field_count; i++) {
        reader->fields[i] = at;
        if (!(ends[i] = memmem(at, (size_t)(reader->end - at), reader->delimiter, length)))
            return 0;
        at = ends[i] + length;
    }
    if (at == reader->end)
        return 0;
    if (*at != '\n')
        return error_set(err, "sacct printed more fields than it was asked for");
    for (size_t i = 0; i < reader->field_count; i++)
        *ends[i] = '\0';
    reader->next = at + 1;
    return 1;
}

/* Returns 1, 0 at the end, or -1. */
static int read_job(struct reader *reader, struct errmsg *err)
{
    int status;
    while ((status = split_job(reader, err)) == 0) {
        size_t kept = (size_t)(reader->end - reader->next);
        if (kept == JOB_MAX_BYTES)
            return error_set(err, "sacct printed a job of over %zu bytes", JOB_MAX_BYTES);
        reader->next = memmove(reader->buffer, reader->next, kept);
        ssize_t count = read(reader->fd, reader->buffer + kept, JOB_MAX_BYTES - kept);
        if (count < 0)
            return error_set(err, "failed to read from sacct: %s", strerror(errno));
        if (count == 0)
            return kept ? error_set(err, "sacct's output ends in the middle of a job") : 0;
        reader->end = reader->buffer + kept + count;
    }
    return status;
}

static struct reader *reader_create(const char *format, struct errmsg *err)
{
    uint64_t secret;
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader || getrandom(&secret, sizeof secret, 0) != sizeof secret) {
        error_format(err, "cannot run sacct: %s", strerror(errno));
        free(reader);
        return NULL;
    }
    snprintf(reader->delimiter, sizeof reader->delimiter, "<%016" PRIx64 ">", secret);
    snprintf(reader->format, sizeof reader->format, "%s,End", format);
    reader->field_count = 1;
    for (const char *at = reader->format; *at; at++)
        reader->field_count += *at == ',';
    if (reader->field_count <= ARRAY_LENGTH(reader->fields))
        return reader;
    error_format(err, "cannot read over %d fields from sacct", SACCT_MAX_FIELDS);
    free(reader);
    return NULL;
}

/* Leaves out the jobs whose End is `excluded_end`. */
static int read_jobs(const struct sacct_query *query, const char *format, const char *excluded_end,
                     sacct_visitor *visit, void *context, struct errmsg *err)
{
    struct reader *reader = reader_create(format, err);
    if (!reader || start_sacct(reader, query, err) < 0) {
        free(reader);
        return -1;
    }
    int status;
    while ((status = read_job(reader, err)) > 0)
        if (strcmp(reader->fields[reader->field_count - 1], excluded_end) != 0 &&
            (status = visit(reader->fields, context, err)) < 0)
            break;
    close(reader->fd);
    if (child_wait(reader->pid, "sacct", status == 0 ? err : NULL) < 0 && status == 0)
        status = error_wrap(err, "failed to read the accounting records");
    free(reader);
    return status;
}

static int copy_end(char *const fields[], void *end, struct errmsg *err)
{
    (void)err;
    snprintf(end, TIME_BYTES, "%s", fields[0]);
    return 0;
}

/* sacct includes both ends of a period, and accepts a time in many forms. So it is first asked for
 * the jobs of the last second alone, and any of them tells which second that is. */
int sacct_read(const struct sacct_query *query, const char *format, sacct_visitor *visit,
               void *context, struct errmsg *err)
{
    char end[TIME_BYTES] = "";
    struct sacct_query last_second = *query;
    last_second.start = query->end;
    if (query->end && read_jobs(&last_second, "End", "", copy_end, end, err) < 0)
        return -1;
    return read_jobs(query, format, end, visit, context, err);
}

const char *sacct_comment(const char *admin_comment, const char *system_comment, const char *prefix)
{
    size_t length;
    return comment_find(admin_comment, prefix, &length) ? admin_comment : system_comment;
}
