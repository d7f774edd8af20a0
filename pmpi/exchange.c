#include "pmpi/exchange.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "pmpi/clock.h"
#include "pmpi/hash.h"
#include "pmpi/own.h"

#define LONGEST_GAP_S 0.01

struct letter {
    uint64_t stamp;
    char data[EXCHANGE_BYTES_LIMIT];
};

static handle world_group;
static atomic_bool given_up;

void exchange_start(void)
{
    mpi.Comm_group(own_comm, &world_group);
}

static int world_rank_of(handle group, int rank)
{
    int translated = MPI_UNDEFINED;
    mpi.Group_translate_ranks(group, 1, &rank, world_group, &translated);
    return translated;
}

bool exchange_reaches(handle comm)
{
    handle group = 0;
    int size = 0, rank = 0;
    mpi.Comm_group(comm, &group);
    mpi.Group_size(group, &size);
    while (rank < size && world_rank_of(group, rank) != MPI_UNDEFINED)
        rank++;
    mpi.Group_free(&group);
    return rank == size;
}

/* Leaves the request to MPI if it does not complete in time. A long gap between two tries costs
 * little patience: the whole job may have been suspended. */
static bool await(handle *request, int64_t *patience_ticks, bool is_receive)
{
    any_status status;
    int done = 0;
    uint64_t longest_gap_ticks = clock_ticks_in(LONGEST_GAP_S), last_ticks = clock_ticks();
    do {
        if (mpi.Test(request, &done, &status) != MPI_SUCCESS)
            return false;
        uint64_t now_ticks = clock_ticks();
        *patience_ticks -= (int64_t)MIN(now_ticks - last_ticks, longest_gap_ticks);
        last_ticks = now_ticks;
    } while (!done && *patience_ticks > 0);
    if (!done) {
        if (is_receive)
            mpi.Cancel(request);
        mpi.Request_free(request);
    }
    return done;
}

/* Sends letters[0] to one rank, and receives letters[1] from another. */
static bool pass_on(struct letter letters[2], size_t bytes, int to, int from, int tag,
                    int64_t *patience_ticks)
{
    handle receive = 0, send = 0;
    int length = (int)(offsetof(struct letter, data) + bytes);
    if (mpi.Isend(&letters[0], length, mpi.type_byte, to, tag, own_comm, &send) != MPI_SUCCESS)
        return false;
    bool received = mpi.Irecv(&letters[1], sizeof letters[1], mpi.type_byte, from, tag, own_comm,
                              &receive) == MPI_SUCCESS &&
                    await(&receive, patience_ticks, true);
    return await(&send, patience_ticks, false) && received && letters[1].stamp == letters[0].stamp;
}

static bool disseminate(struct circle *circle, struct letter letters[2], size_t bytes,
                        exchange_merge *merge, int64_t *patience_ticks)
{
    int tag = TAG_EXCHANGE + (int)(circle->id % (TAG_LIMIT - TAG_EXCHANGE));
    bool is_world = circle->comm == mpi.comm_world;
    handle group = 0;
    if (!is_world)
        mpi.Comm_group(circle->comm, &group);
    bool passed = true;
    for (long distance = 1; passed && distance < circle->size; distance *= 2) {
        int to = (int)((circle->rank + distance) % circle->size);
        int from = (int)((circle->rank - distance + circle->size) % circle->size);
        passed = pass_on(letters, bytes, is_world ? to : world_rank_of(group, to),
                         is_world ? from : world_rank_of(group, from), tag, patience_ticks);
        if (passed)
            merge(letters[0].data, letters[1].data, bytes);
    }
    if (!is_world)
        mpi.Group_free(&group);
    return passed;
}

bool exchange_all(struct circle *circle, void *data, size_t bytes, exchange_merge *merge,
                  double patience_s)
{
    struct letter *letters = given_up ? NULL : malloc(2 * sizeof *letters);
    if (!letters) {
        given_up = true;
        return false;
    }
    letters[0].stamp = hash_number(hash_number(circle->id, circle->exchanges++), bytes);
    memcpy(letters[0].data, data, bytes);
    int64_t patience_ticks = (int64_t)clock_ticks_in(patience_s);
    if (!disseminate(circle, letters, bytes, merge, &patience_ticks)) {
        given_up = true;
        world_note("the ranks fell out of step while comparing their collectives; from then on "
                   "the slack of collectives is estimated");
        return false; /* the letters stay, since MPI may still use them */
    }
    memcpy(data, letters[0].data, bytes);
    free(letters);
    return true;
}

void exchange_stop(void)
{
    static struct letter stray;
    any_status status;
    double failures = given_up;
    world_allreduce(&failures, 1, WORLD_SUM);
    /* Some transports complain of messages that nobody received. */
    for (int found = failures > 0; found;) {
        found = 0;
        mpi.Iprobe(mpi.any_source, mpi.any_tag, own_comm, &found, &status);
        if (found)
            mpi.Recv(&stray, sizeof stray, mpi.type_byte, mpi.any_source, mpi.any_tag, own_comm,
                     &status);
    }
    mpi.Group_free(&world_group);
}
