/* Lets the members of one of the application's communicators combine a small message, using
 * point-to-point messages on Weft's own communicator. So Weft needs no communicator for each of the
 * application's, and can give up on a rank that does not answer. */
#ifndef WEFT_PMPI_MEASURE_EXCHANGE_H
#define WEFT_PMPI_MEASURE_EXCHANGE_H

#include <stdbool.h>
#include <stddef.h>

#include "pmpi/core/abi.h"

#define EXCHANGE_BYTES_LIMIT 16384

struct comm_group {
    handle comm; /* the application's, to say who the members are; it carries no message */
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
 * about to call it. Returns false if one stays silent for `timeout_s` or is out of step; after
 * that, every exchange of this rank fails at once, so no rank loses that time twice. */
bool exchange_all(struct comm_group *group, void *data, size_t bytes, exchange_merge *merge,
                  double timeout_s);

/* At the end, on every rank: receives what a failed exchange left under way. */
void exchange_stop(void);

#endif
