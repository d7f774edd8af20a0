#include "pmpi/measure/exchange.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/notes.h"

#define LONGEST_GAP_S 0.01

struct message {
    uint64_t stamp;
    char data[EXCHANGE_BYTES_LIMIT];
};

static handle world_group;
static atomic_bool given_up;

void exchange_start(void)
{
    mpi.Comm_group(private_comm, &world_group);
}

static int world_rank_of(handle mpi_group, int rank)
{
    int translated = MPI_UNDEFINED;
    mpi.Group_translate_ranks(mpi_group, 1, &rank, world_group, &translated);
    return translated;
}

bool exchange_reaches(handle comm)
{
    handle mpi_group = 0;
    int size = 0, rank = 0;
    mpi.Comm_group(comm, &mpi_group);
    mpi.Group_size(mpi_group, &size);
    while (rank < size && world_rank_of(mpi_group, rank) != MPI_UNDEFINED)
        rank++;
    mpi.Group_free(&mpi_group);
    return rank == size;
}

/* Frees the request if it does not complete in time. A long gap between two tests counts only as
 * LONGEST_GAP_S, because the whole job may have been suspended. */
static bool await(handle *request, int64_t *remaining_ticks, bool is_receive)
{
    any_status status;
    int done = 0;
    uint64_t longest_gap_ticks = clock_ticks_in(LONGEST_GAP_S), last_ticks = clock_ticks();
    do {
        if (mpi.Test(request, &done, &status) != MPI_SUCCESS)
            return false;
        uint64_t now_ticks = clock_ticks();
        *remaining_ticks -= (int64_t)MIN(now_ticks - last_ticks, longest_gap_ticks);
        last_ticks = now_ticks;
    } while (!done && *remaining_ticks > 0);
    if (!done) {
        if (is_receive)
            mpi.Cancel(request);
        mpi.Request_free(request);
    }
    return done;
}

/* Sends messages[0] to one rank, and receives messages[1] from another. */
static bool pass_on(struct message messages[2], size_t bytes, int to, int from, int tag,
                    int64_t *remaining_ticks)
{
    handle receive = 0, send = 0;
    int length = (int)(offsetof(struct message, data) + bytes);
    if (mpi.Isend(&messages[0], length, mpi.type_byte, to, tag, private_comm, &send) != MPI_SUCCESS)
        return false;
    bool received = mpi.Irecv(&messages[1], sizeof messages[1], mpi.type_byte, from, tag,
                              private_comm, &receive) == MPI_SUCCESS &&
                    await(&receive, remaining_ticks, true);
    return await(&send, remaining_ticks, false) && received &&
           messages[1].stamp == messages[0].stamp;
}

static bool disseminate(struct comm_group *group, struct message messages[2], size_t bytes,
                        exchange_merge *merge, int64_t *remaining_ticks)
{
    int tag = TAG_EXCHANGE + (int)(group->id % (TAG_LIMIT - TAG_EXCHANGE));
    bool is_world = group->comm == mpi.comm_world;
    handle mpi_group = 0;
    if (!is_world)
        mpi.Comm_group(group->comm, &mpi_group);
    bool passed = true;
    for (long distance = 1; passed && distance < group->size; distance *= 2) {
        int to = (int)((group->rank + distance) % group->size);
        int from = (int)((group->rank - distance + group->size) % group->size);
        passed = pass_on(messages, bytes, is_world ? to : world_rank_of(mpi_group, to),
                         is_world ? from : world_rank_of(mpi_group, from), tag, remaining_ticks);
        if (passed)
            merge(messages[0].data, messages[1].data, bytes);
    }
    if (!is_world)
        mpi.Group_free(&mpi_group);
    return passed;
}

bool exchange_all(struct comm_group *group, void *data, size_t bytes, exchange_merge *merge,
                  double timeout_s)
{
    struct message *messages = given_up ? NULL : malloc(2 * sizeof *messages);
    if (!messages) {
        given_up = true;
        return false;
    }
    messages[0].stamp = hash_mix(hash_mix(hash_mix(group->id) + group->exchanges++) + bytes);
    memcpy(messages[0].data, data, bytes);
    int64_t remaining_ticks = (int64_t)clock_ticks_in(timeout_s);
    if (!disseminate(group, messages, bytes, merge, &remaining_ticks)) {
        given_up = true;
        notes_add("the ranks fell out of step while comparing their collectives; from then on "
                  "the slack of collectives is estimated");
        return false; /* the messages are not freed, since MPI may still use them */
    }
    memcpy(data, messages[0].data, bytes);
    free(messages);
    return true;
}

void exchange_stop(void)
{
    static struct message stray;
    any_status status;
    double failures = given_up;
    world_allreduce(&failures, 1, WORLD_SUM);
    /* Some transports warn about messages that were never received. */
    for (int found = failures > 0; found;) {
        found = 0;
        mpi.Iprobe(mpi.any_source, mpi.any_tag, private_comm, &found, &status);
        if (found)
            mpi.Recv(&stray, sizeof stray, mpi.type_byte, mpi.any_source, mpi.any_tag, private_comm,
                     &status);
    }
    mpi.Group_free(&world_group);
}
