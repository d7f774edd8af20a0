/* In a binomial tree, a rank's own line followed by its children's streams is in rank order. Each
 * rank passes its stream on in chunks, so none ever holds more than one. */
#include "pmpi/report/gather.h"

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
#include "pmpi/core/comm.h"
#include "pmpi/core/output.h"
#include "pmpi/report/path.h"
#include "pmpi/report/report.h"

#define CHUNK_BYTES 65536

struct chunk {
    uint32_t length; /* less than CHUNK_BYTES in a stream's last */
    bool broken;     /* a rank's line is missing */
    char text[CHUNK_BYTES];
};

static struct chunk incoming, outgoing;

/* On rank 0. */
static struct {
    int fd;
    int cause; /* of the first failure */
    char target[PATH_MAX];
    char draft[PATH_MAX + 32]; /* empty if the target itself is open */
} file;

static void file_check(int result)
{
    if (result < 0 && file.cause == 0)
        file.cause = errno;
}

/* A regular file is replaced through a temporary one, so that a failure leaves the last checkpoints
 * intact. */
static void file_open(void)
{
    const char *path = world.report_path;
    struct stat status;
    bool is_standard = report_path_is_standard();
    if (!is_standard && realpath(path, file.target) && stat(file.target, &status) == 0 &&
        S_ISREG(status.st_mode) && access(file.target, W_OK) == 0) {
        snprintf(file.draft, sizeof file.draft, "%s.%" PRIx64, file.target, world.id);
        file.fd = open(file.draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file.fd >= 0) {
            fchmod(file.fd, status.st_mode & ACCESSPERMS);
            return;
        }
        *file.draft = '\0';
    }
    /* A pipe that nobody reads must not hold up the job. */
    int flags = O_WRONLY | O_CLOEXEC | O_APPEND;
    file.fd = open(path, flags | O_CREAT | O_NONBLOCK | (is_standard ? 0 : O_TRUNC), 0666);
    file_check(file.fd < 0 ? -1 : fcntl(file.fd, F_SETFL, flags));
}

static void file_close(void)
{
    if (file.fd >= 0)
        file_check(close(file.fd));
    if (*file.draft && file.cause == 0)
        file_check(rename(file.draft, file.target));
    if (file.cause == 0)
        return;
    if (*file.draft)
        unlink(file.draft);
    errno = file.cause;
    report_path_warn();
}

/* A synchronous send keeps children from flooding a parent that is not yet listening. */
static void flush(void)
{
    if (world.rank > 0)
        mpi.Ssend(&outgoing, (int)(offsetof(struct chunk, text) + outgoing.length), mpi.type_byte,
                  world.rank & (world.rank - 1), TAG_REPORT, private_comm);
    else if (outgoing.broken && file.cause == 0)
        file.cause = ENOMEM;
    else if (file.cause == 0)
        file_check(output_write(file.fd, outgoing.text, outgoing.length, OUTPUT_HERE));
    outgoing.length = 0;
}

static void put(const char *text, size_t length)
{
    while (length > 0) {
        size_t part = MIN(length, CHUNK_BYTES - outgoing.length);
        memcpy(outgoing.text + outgoing.length, text, part);
        outgoing.length += (uint32_t)part;
        text += part;
        length -= part;
        if (outgoing.length == CHUNK_BYTES)
            flush();
    }
}

static void put_record(struct json_writer *record)
{
    outgoing.broken |= record->failed;
    put(record->text, record->length);
    json_writer_clear(record);
}

static void relay(int child)
{
    do {
        any_status status;
        if (mpi.Recv(&incoming, sizeof incoming, mpi.type_byte, child, TAG_REPORT, private_comm,
                     &status) != MPI_SUCCESS) {
            outgoing.broken = true;
            return;
        }
        outgoing.broken |= incoming.broken;
        put(incoming.text, incoming.length);
    } while (incoming.length == CHUNK_BYTES);
}

void report_gather(const struct totals *totals, uint64_t end_ticks)
{
    struct json_writer job = {0}, rank = {0};
    report_write_rank(&rank, end_ticks, NULL);
    if (world.rank == 0) {
        report_write_job(&job, totals);
        file_open();
        put_record(&job);
    } else {
        put(",", 1);
    }
    put_record(&rank);
    put("\n", 1);

    for (long step = 1; !(world.rank & step) && world.rank + step < world.size; step *= 2)
        relay((int)(world.rank + step));

    if (world.rank == 0)
        put(REPORT_TAIL, strlen(REPORT_TAIL));
    flush();
    if (world.rank == 0)
        file_close();
}
