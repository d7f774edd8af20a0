#include "pmpi/measure/exchange.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/util/hash.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/notes.h"

#define TAGS_PER_CHANNEL ((TAG_LIMIT - TAG_EXCHANGE) / CHANNEL_COUNT)
#define LAST_DISCARD_S 1.0

/* Precedes the data. A withdrawal is an empty message, and so leaves the stamp 0. */
struct header {
    uint64_t stamp;
    uint64_t partial;
};

struct exchange {
    const struct route *route;
    exchange_merge *merge;
    size_t bytes, capacity;
    int tag;
    int round;
    bool posted; /* this round's messages */
    bool sending, receiving;
    handle send, receive;
    struct header *theirs;
    struct header mine[]; /* followed by its data, and then by `theirs` */
};

static handle world_group;
static atomic_bool given_up;
static bool discarding;
static handle discard_request;

void exchanges_start(void)
{
    mpi.Comm_group(private_comm, &world_group);
}

void exchanges_give_up(void)
{
    if (!atomic_exchange(&given_up, true))
        notes_add("the ranks fell out of step while comparing their collectives; from then on "
                  "the slack of collectives is estimated");
}

bool exchanges_are_given_up(void)
{
    return given_up;
}

/* Clears `active` once the request is complete. */
static void test(handle *request, bool *active)
{
    any_status status;
    int done = 0;
    if (*active && mpi.Test(request, &done, &status) != MPI_SUCCESS)
        exchanges_give_up();
    else if (done)
        *active = false;
}

void exchanges_discard_arrivals(void)
{
    static char stray[sizeof(struct header) + LONG_CHANNEL_BYTES];
    for (;;) {
        any_status status;
        int found = 0;
        test(&discard_request, &discarding);
        if (!discarding)
            mpi.Iprobe(mpi.any_source, mpi.any_tag, private_comm, &found, &status);
        if (!found)
            return;
        discarding = mpi.Irecv(stray, sizeof stray, mpi.type_byte, mpi.any_source, mpi.any_tag,
                               private_comm, &discard_request) == MPI_SUCCESS;
        if (!discarding)
            return;
    }
}

void exchanges_stop(void)
{
    double failures = given_up;
    world_allreduce(&failures, 1, WORLD_SUM);
    /* Some transports warn about messages that were never received. */
    for (uint64_t until_ticks = clock_ticks() + clock_ticks_in(LAST_DISCARD_S); failures > 0;) {
        exchanges_discard_arrivals();
        if (!discarding || clock_ticks() > until_ticks)
            break;
    }
    mpi.Group_free(&world_group);
}

/* Translating a rank can take a search of the whole world, so only the peers are translated. */
void route_plan(struct route *route, handle comm, int rank, int size)
{
    int members[2 * ROUND_LIMIT], in_world[2 * ROUND_LIMIT], count = 0;
    for (long distance = 1; distance < size; distance *= 2) {
        members[count++] = (int)((rank + distance) % size);
        members[count++] = (int)((rank - distance + size) % size);
    }
    const int *peers = members;
    if (comm != mpi.comm_world) {
        handle group = 0;
        mpi.Comm_group(comm, &group);
        mpi.Group_translate_ranks(group, count, members, world_group, in_world);
        mpi.Group_free(&group);
        peers = in_world;
    }
    route->rounds = count / 2;
    for (int round = 0; round < route->rounds; round++) {
        route->peers[round].to = *peers++;
        route->peers[round].from = *peers++;
    }
}

static int tag_of(const struct route *route, enum channel channel)
{
    int index = route->id ? 1 + (int)(route->id % (TAGS_PER_CHANNEL - 1)) : 0;
    return TAG_EXCHANGE + index * CHANNEL_COUNT + (int)channel;
}

/* A peer may be in either channel's exchange, or may have finished both. */
void route_withdraw(const struct route *route)
{
    static const char nothing;
    for (int round = 0; round < route->rounds; round++) {
        int to = route->peers[round].to;
        for (enum channel channel = 0; to != MPI_UNDEFINED && channel < CHANNEL_COUNT; channel++) {
            handle request = 0;
            if (mpi.Isend(&nothing, 0, mpi.type_byte, to, tag_of(route, channel), private_comm,
                          &request) == MPI_SUCCESS)
                mpi.Request_free(&request);
        }
    }
}

struct exchange *exchange_create(const struct route *route, enum channel channel, uint64_t sequence,
                                 size_t bytes, exchange_merge *merge)
{
    size_t capacity = channel == CHANNEL_SHORT ? SHORT_CHANNEL_BYTES : LONG_CHANNEL_BYTES;
    struct exchange *exchange = malloc(sizeof *exchange + 2 * (sizeof(struct header) + capacity));
    if (!exchange)
        return NULL;
    *exchange = (struct exchange){.route = route,
                                  .merge = merge,
                                  .bytes = bytes,
                                  .capacity = capacity,
                                  .tag = tag_of(route, channel),
                                  .theirs = &exchange->mine[1 + capacity / sizeof(struct header)]};
    exchange->mine[0] =
        (struct header){.stamp = hash_mix(hash_mix(hash_mix(route->id) + sequence) + bytes) | 1};
    return exchange;
}

void *exchange_data(struct exchange *exchange)
{
    return exchange->mine + 1;
}

static void round_post(struct exchange *exchange, int to, int from)
{
    exchange->posted = true;
    exchange->theirs->stamp = 0;
    exchange->send = exchange->receive = 0;
    if (from != MPI_UNDEFINED)
        exchange->receiving =
            mpi.Irecv(exchange->theirs, (int)(sizeof(struct header) + exchange->capacity),
                      mpi.type_byte, from, exchange->tag, private_comm,
                      &exchange->receive) == MPI_SUCCESS;
    if (to == MPI_UNDEFINED)
        return;
    exchange->sending =
        mpi.Isend(exchange->mine, (int)(sizeof(struct header) + exchange->bytes), mpi.type_byte, to,
                  exchange->tag, private_comm, &exchange->send) == MPI_SUCCESS;
    if (!exchange->sending)
        exchanges_give_up();
}

/* Returns whether the round is complete. */
static bool round_advance(struct exchange *exchange)
{
    int from = exchange->route->peers[exchange->round].from;
    if (!exchange->posted)
        round_post(exchange, exchange->route->peers[exchange->round].to, from);
    test(&exchange->receive, &exchange->receiving);
    if (from != MPI_UNDEFINED && !exchange->receiving &&
        exchange->theirs->stamp != exchange->mine->stamp)
        exchanges_give_up();
    test(&exchange->send, &exchange->sending);
    if (given_up || exchange->sending || exchange->receiving)
        return false;

    if (from == MPI_UNDEFINED || exchange->theirs->partial)
        exchange->mine->partial = true;
    else
        exchange->merge(exchange->mine + 1, exchange->theirs + 1, exchange->bytes);
    exchange->posted = false;
    return true;
}

enum exchange_state exchange_advance(struct exchange *exchange)
{
    while (!given_up && exchange->round < exchange->route->rounds && round_advance(exchange))
        exchange->round++;
    if (given_up)
        return EXCHANGE_FAILED;
    if (exchange->round < exchange->route->rounds)
        return EXCHANGE_PENDING;
    return exchange->mine->partial ? EXCHANGE_PARTIAL : EXCHANGE_DONE;
}

void exchange_destroy(struct exchange *exchange)
{
    if (!exchange)
        return;
    if (exchange->receiving) {
        mpi.Cancel(&exchange->receive);
        mpi.Request_free(&exchange->receive);
    }
    if (exchange->sending)
        mpi.Request_free(&exchange->send);
    /* Otherwise MPI may still use the buffers. That happens only when giving up. */
    if (!exchange->receiving && !exchange->sending)
        free(exchange);
}
