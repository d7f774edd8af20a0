/* Merges a small message among the members of one of the application's communicators, in
 * log2(size) rounds of point-to-point messages on private_comm. Weft therefore needs no duplicate
 * of each communicator. No function here waits for another rank.
 *
 * A rank that cannot go on gives up: it takes part in no further exchange, and withdraws from each
 * that its peers expect of it. They then give up too, at once.
 */
#ifndef WEFT_PMPI_MEASURE_EXCHANGE_H
#define WEFT_PMPI_MEASURE_EXCHANGE_H

#include <stdbool.h>
#include <stddef.h>

#include "pmpi/core/abi.h"

#define ROUND_LIMIT 31
#define WORLD_ROUTE_ID 1

/* Whom one member sends to and receives from in each round. */
struct route {
    /* The same on every member. Exchanges that may overlap differ in it. It is 0 for a communicator
     * that has none yet. */
    uint64_t id;
    int rounds;
    struct {
        int to, from; /* ranks of the world, or MPI_UNDEFINED for a process of another world */
    } peers[ROUND_LIMIT];
};

/* Each has its own tags, so that a message never meets a buffer that is too short. */
enum channel {
    CHANNEL_SHORT,
    CHANNEL_LONG,
    CHANNEL_COUNT
};

#define SHORT_CHANNEL_BYTES 256
#define LONG_CHANNEL_BYTES 12288

enum exchange_state {
    EXCHANGE_PENDING,
    EXCHANGE_DONE,    /* the data is the merge of all members' */
    EXCHANGE_PARTIAL, /* on every member of this world: some members belong to another */
    EXCHANGE_FAILED   /* this rank has given up, and must withdraw */
};

struct exchange;

/* Merges `theirs` into `mine`. Merging the same thing twice must change nothing. */
typedef void exchange_merge(void *restrict mine, const void *restrict theirs, size_t bytes);

void exchanges_start(void);

/* Collective over the world. Receives the messages that failed exchanges left in transit. */
void exchanges_stop(void);

void exchanges_give_up(void);
bool exchanges_are_given_up(void);

/* Once given up: receives the messages that have arrived, or MPI would search them at each of the
 * application's receives. For one thread at a time. */
void exchanges_discard_arrivals(void);

/* Fills in all but the id, for an intracommunicator. */
void route_plan(struct route *route, handle comm, int rank, int size);

/* Tells the peers that this rank has given up. */
void route_withdraw(const struct route *route);

/* Every member passes the same `sequence` and `bytes`, and fills in exchange_data() before the
 * first exchange_advance(). `route` must outlast the exchange. NULL if memory is short. */
struct exchange *exchange_create(const struct route *route, enum channel channel, uint64_t sequence,
                                 size_t bytes, exchange_merge *merge);
void *exchange_data(struct exchange *exchange);

/* Goes as far as the messages that have arrived allow. */
enum exchange_state exchange_advance(struct exchange *exchange);

void exchange_destroy(struct exchange *exchange);

#endif
