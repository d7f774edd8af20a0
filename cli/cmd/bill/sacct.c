#include "cli/cmd/bill/sacct.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/parse.h"
#include "node/proc/child.h"

#define FIELD_MAX_BYTES ((size_t)66 << 10) /* the database keeps no more than 64 KiB */
#define ENDED_STATES "BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO"
#define FORMAT "JobID,User,Account,ElapsedRaw,AllocCPUS,AllocTRES,AdminComment,JobName"

enum {
    ID,
    USER,
    ACCOUNT,
    ELAPSED,
    CPUS,
    TRES,
    COMMENT,
    NAME,
    FIELD_COUNT
};

/* sacct quotes nothing, and a job's name may hold any byte, newlines too. So the delimiter is a
 * random word, which no job can predict. */
struct reader {
    FILE *input;
    pid_t pid;
    char delimiter[24];
    char fields[FIELD_COUNT][FIELD_MAX_BYTES];
};

static int start_sacct(struct reader *reader, const struct sacct_query *query, struct errmsg *err)
{
    const char *since = query->jobs ? "1970-01-02" : "today";
    const char *options[][2] = {
        {"--format", FORMAT},
        {"--delimiter", reader->delimiter},
        {"--state", ENDED_STATES},
        {"--starttime", query->start ? query->start : since},
        {"--endtime", query->end ? query->end : "now"},
        {"--user", query->users},
        {"--accounts", query->accounts},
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
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, "cannot run sacct: %s", strerror(errno));
    struct child_setup setup = {.fds = {STDIN_FILENO, ends[1], STDERR_FILENO}};
    reader->pid = child_start(argv, &setup, err);
    close(ends[1]);
    if (reader->pid > 0 && (reader->input = fdopen(ends[0], "r")))
        return 0;
    close(ends[0]);
    return reader->pid < 0 ? -1 : error_set(err, "cannot run sacct: out of memory");
}

static int read_field(struct reader *reader, char *field, struct errmsg *err)
{
    size_t end_length = strlen(reader->delimiter);
    for (size_t length = 0; length < FIELD_MAX_BYTES;) {
        int byte = getc_unlocked(reader->input);
        if (byte == EOF)
            return error_set(err, "sacct's output ends in the middle of a job");
        field[length++] = (char)byte;
        if (length >= end_length &&
            memcmp(field + length - end_length, reader->delimiter, end_length) == 0) {
            field[length - end_length] = '\0';
            return 0;
        }
    }
    return error_set(err, "sacct printed a field of over %zu bytes", FIELD_MAX_BYTES);
}

static int parse_job(struct reader *reader, struct sacct_job *job, struct errmsg *err)
{
    char(*fields)[FIELD_MAX_BYTES] = reader->fields;
    *job = (struct sacct_job){.id = fields[ID],
                              .user = fields[USER],
                              .account = fields[ACCOUNT],
                              .name = fields[NAME],
                              .admin_comment = fields[COMMENT]};
    const char *cores = fields[CPUS];
    for (char *list = fields[TRES], *item; (item = strsep(&list, ","));)
        if (strncmp(item, "billing=", 8) == 0)
            cores = item + 8;
    if (parse_double(fields[ELAPSED], 0, 1e10, &job->elapsed_s, err) < 0)
        return error_wrap(err, "job %.32s: invalid elapsed time", job->id);
    if (parse_double(cores, 0, 1e15, &job->cores, err) < 0)
        return error_wrap(err, "job %.32s: invalid CPU count", job->id);
    return 0;
}

/* Returns 1, 0 at the end, or -1. */
static int read_job(struct reader *reader, struct sacct_job *job, struct errmsg *err)
{
    if (ungetc(getc(reader->input), reader->input) == EOF)
        return 0;
    for (int field = 0; field < FIELD_COUNT; field++)
        if (read_field(reader, reader->fields[field], err) < 0)
            return -1;
    if (getc(reader->input) != '\n')
        return error_set(err, "sacct printed more fields than it was asked for");
    return parse_job(reader, job, err) < 0 ? -1 : 1;
}

static int read_jobs(struct reader *reader, sacct_visitor *visit, void *context, struct errmsg *err)
{
    struct sacct_job job;
    int status;
    while ((status = read_job(reader, &job, err)) > 0 && (status = visit(&job, context, err)) == 0)
        continue;
    fclose(reader->input);
    if (child_wait(reader->pid, "sacct", status == 0 ? err : NULL) < 0 && status == 0)
        return error_wrap(err, "failed to read the accounting records");
    return status;
}

int sacct_read(const struct sacct_query *query, sacct_visitor *visit, void *context,
               struct errmsg *err)
{
    uint64_t secret;
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader || getrandom(&secret, sizeof secret, 0) != sizeof secret) {
        free(reader);
        return error_set(err, "cannot run sacct: %s", strerror(errno));
    }
    snprintf(reader->delimiter, sizeof reader->delimiter, "<%016" PRIx64 ">", secret);
    int status = start_sacct(reader, query, err) < 0 ? -1 : read_jobs(reader, visit, context, err);
    free(reader);
    return status;
}
