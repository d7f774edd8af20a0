/* In a binomial tree, a rank's own line followed by its children's streams is in rank order. Each
 * rank passes its stream on in chunks, so none ever holds more than one. */
#include "pmpi/report/gather.h"

#include <errno.h>
#include <string.h>

#include "common/util/array.h"
#include "pmpi/core/await.h"
#include "pmpi/core/comm.h"
#include "pmpi/report/earlier.h"
#include "pmpi/report/file.h"
#include "pmpi/report/path.h"
#include "pmpi/report/report.h"

#define CHUNK_BYTES 65536

struct chunk {
    uint32_t length; /* less than CHUNK_BYTES in a stream's last */
    bool broken;     /* a rank's line is missing */
    char text[CHUNK_BYTES];
};

static struct chunk incoming, outgoing;

/* A synchronous send keeps children from flooding a parent that is not yet listening. */
static void flush(void)
{
    handle request = 0;
    if (world.rank == 0) {
        if (outgoing.broken)
            report_file_fail(ENOMEM);
        report_file_put(outgoing.text, outgoing.length);
    } else if (mpi.Issend(&outgoing, (int)(offsetof(struct chunk, text) + outgoing.length),
                          mpi.type_byte, world.rank & (world.rank - 1), TAG_REPORT, private_comm,
                          &request) == MPI_SUCCESS) {
        await_request(&request);
    }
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
        handle request = 0;
        if (mpi.Irecv(&incoming, sizeof incoming, mpi.type_byte, child, TAG_REPORT, private_comm,
                      &request) != MPI_SUCCESS ||
            await_request(&request) < 0) {
            outgoing.broken = true;
            return;
        }
        outgoing.broken |= incoming.broken;
        put(incoming.text, incoming.length);
    } while (incoming.length == CHUNK_BYTES);
}

bool report_gather(const struct totals *totals, uint64_t end_ticks)
{
    struct json_writer job = {0}, rank = {0};
    report_write_rank(&rank, end_ticks, NULL, report_site_limit());
    if (world.rank == 0) {
        report_keep_earlier();
        report_write_job(&job, totals, totals ? world.size : 0, false);
        report_file_open(world.report_path);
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
    bool written = world.rank == 0 && report_file_close() == 0;
    if (world.rank == 0 && !written)
        report_path_warn();
    world_broadcast(&written, sizeof written);
    return written;
}
