/* Merges a small message among the members of one of the application's communicators, with
 * point-to-point messages on private_comm. Weft therefore needs no duplicate of each communicator,
 * and can time out on a rank that does not answer. */
#ifndef WEFT_PMPI_MEASURE_EXCHANGE_H
#define WEFT_PMPI_MEASURE_EXCHANGE_H

#include <stdbool.h>
#include <stddef.h>

#include "pmpi/core/abi.h"

#define EXCHANGE_BYTES_LIMIT 16384

struct comm_group {
    handle comm; /* the application's; it only defines the members, and carries no message */
    int rank;
    int size;
    /* The same on every member. Two exchanges that threads may make at once differ in `id`. */
    uint64_t id;
    uint64_t exchanges;
};

void exchange_start(void);

/* Whether every member of the intracommunicator belongs to this world. */
bool exchange_reaches(handle comm);

/* Merges `theirs` into `mine`. Merging the same thing twice must change nothing. */
typedef void exchange_merge(void *mine, const void *theirs, size_t bytes);

/* Leaves every member with the merge of all members' `data`, in log2(size) rounds. All must be
 * about to call it. Returns false if a member does not answer within `timeout_s`, or is in a
 * different exchange. After that, every exchange on this rank fails at once, so no rank waits for
 * the timeout twice. */
bool exchange_all(struct comm_group *group, void *data, size_t bytes, exchange_merge *merge,
                  double timeout_s);

/* At the end, on every rank: receives the messages that a failed exchange left in transit. */
void exchange_stop(void);

#endif
