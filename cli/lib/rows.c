#include "cli/lib/rows.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "node/proc/child.h"

#define ROW_MAX_BYTES ((size_t)1 << 20) /* the database keeps at most 64 KiB of a field */
#define MAX_ARGUMENTS 16

struct reader {
    const char *command;
    int fd;
    struct row_delimiter delimiter;
    size_t field_count;
    char *fields[ROWS_MAX_FIELDS];
    char *next, *end; /* what is left of `buffer` to read */
    char buffer[ROW_MAX_BYTES];
};

struct row_delimiter rows_delimiter(void)
{
    static struct row_delimiter delimiter;
    uint64_t secret = 0;
    while (!*delimiter.text && getrandom(&secret, sizeof secret, 0) < 0 && errno == EINTR)
        continue;
    if (!*delimiter.text)
        snprintf(delimiter.text, sizeof delimiter.text, "<%016" PRIx64 ">", secret);
    return delimiter;
}

size_t rows_count_fields(const char *format)
{
    size_t count = 1;
    for (; *format; format++)
        count += *format == ',';
    return count;
}

/* Splits the next row into its fields. Returns 1, 0 if the buffer has only a part of it, or -1. */
static int split_row(struct reader *reader, struct errmsg *err)
{
    size_t length = strlen(reader->delimiter.text), count = reader->field_count;
    char *at = reader->next, *ends[ROWS_MAX_FIELDS];
    for (size_t i = 0; i < count; i++) {
        reader->fields[i] = at;
        if (!(ends[i] = memmem(at, (size_t)(reader->end - at), reader->delimiter.text, length)))
            return 0;
        at = ends[i] + length;
    }
    if (at == reader->end)
        return 0;
    if (*at != '\n')
        return error_set(err, "%s printed more fields than it was asked for", reader->command);
    for (size_t i = 0; i < count; i++)
        *ends[i] = '\0';
    reader->next = at + 1;
    return 1;
}

/* Returns 1, 0 at the end, or -1. */
static int read_row(struct reader *reader, struct errmsg *err)
{
    int status;
    while ((status = split_row(reader, err)) == 0) {
        size_t kept = (size_t)(reader->end - reader->next);
        if (kept == ROW_MAX_BYTES)
            return error_set(err, "%s printed a row of over %zu bytes", reader->command,
                             ROW_MAX_BYTES);
        reader->next = memmove(reader->buffer, reader->next, kept);
        ssize_t count = read(reader->fd, reader->buffer + kept, ROW_MAX_BYTES - kept);
        if (count < 0)
            return error_set(err, "failed to read from %s: %s", reader->command, strerror(errno));
        if (count == 0)
            return kept ? error_set(err, "%s's output ends in the middle of a row", reader->command)
                        : 0;
        reader->end = reader->buffer + kept + count;
    }
    return status;
}

int rows_read(const char *const argv[], size_t field_count, row_visitor *visit, void *context,
              struct errmsg *err)
{
    assert(field_count <= ROWS_MAX_FIELDS);
    int ends[2];
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader || setenv("SLURM_TIME_FORMAT", "%s", 1) < 0 || pipe2(ends, O_CLOEXEC) < 0) {
        error_format(err, "cannot run %s: %s", argv[0], strerror(errno));
        free(reader);
        return -1;
    }
    reader->command = argv[0];
    reader->fd = ends[0];
    reader->delimiter = rows_delimiter();
    reader->field_count = field_count;
    reader->next = reader->end = reader->buffer;
    struct child_setup setup = {.fds = {CHILD_DEV_NULL, ends[1], STDERR_FILENO}};
    pid_t pid = child_start(argv, &setup, err);
    close(ends[1]);
    int status = pid < 0 ? -1 : 0;
    while (status == 0 && (status = read_row(reader, err)) > 0)
        status = visit(reader->fields, context, err);
    close(ends[0]);
    if (pid > 0 && child_wait(pid, argv[0], status == 0 ? err : NULL) < 0)
        status = -1;
    free(reader);
    return status;
}

/* Variables such as SQUEUE_USERS would hide jobs. */
static void unset_defaults(void)
{
    for (char **entry = environ; *entry;) {
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        bool is_default = strncmp(name, "SQUEUE_", strlen("SQUEUE_")) == 0 ||
                          strncmp(name, "SINFO_", strlen("SINFO_")) == 0;
        entry = is_default && getenv(name) && unsetenv(name) == 0 ? environ : entry + 1;
    }
}

int rows_read_format(const char *const argv[], const char *format, row_visitor *visit,
                     void *context, struct errmsg *err)
{
    char option[ROWS_MAX_FIELDS * 48] = "--Format=";
    for (const char *name = format; *name; name += *name == ',') {
        int length = (int)strcspn(name, ",");
        snprintf(option + strlen(option), sizeof option - strlen(option), "%s%.*s:%s",
                 name == format ? "" : ",", length, name, rows_delimiter().text);
        name += length;
    }
    const char *words[MAX_ARGUMENTS + 3] = {0};
    size_t count = 0;
    for (; count < MAX_ARGUMENTS && argv[count]; count++)
        words[count] = argv[count];
    words[count++] = "--noheader";
    words[count] = option;
    unset_defaults();
    return rows_read(words, rows_count_fields(format), visit, context, err);
}
