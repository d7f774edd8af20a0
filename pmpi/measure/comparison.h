/* Compares a batch of collectives among the members of a communicator, and replaces the estimates
 * of their slack.
 *
 * A comparison normally takes microseconds. If a member is late or stopped, the others return to
 * the application, and the comparison goes on whenever a later batch is complete.
 */
#ifndef WEFT_PMPI_MEASURE_COMPARISON_H
#define WEFT_PMPI_MEASURE_COMPARISON_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/power/delay_account.h"
#include "model/slack/batch_size.h"
#include "pmpi/measure/exchange.h"
#include "pmpi/measure/sites.h"

struct log_entry {
    struct site *site;
    uint64_t start_ticks;
    uint64_t ticks;
    /* Only if the call was not brief. */
    uint64_t estimate_ticks;
    uint64_t bytes; /* 0 if below TRANSFER_MIN_BYTES */
};

/* The first message of a comparison. Every number is merged by its maximum. */
struct batch_summary {
    uint64_t long_calls[BATCH_SIZE_LIMIT / 64]; /* a bit for each entry that was not brief */
    uint64_t proposed_id;
    struct batch_pace pace;
    struct delay_slots delay;
    bool has_all_ranks; /* the communicator is as large as the world */
    bool was_late;      /* the comparison before this one outlasted the patience */
    bool has_bytes;     /* some entry has */
    bool lost_entries;  /* a member had no memory for them */
};

/* Where a comparison leaves its result, which is the same on every member. The memory must never
 * be freed. To use it for something else, zero it under measure_lock(). */
struct comparison_outcome {
    atomic_bool pending;
    const void *awaited;
    bool failed;
    bool was_late;
    uint64_t proposed_id;
    struct batch_pace pace;
};

/* Begins to compare `summary->pace.entries` entries, and frees them afterwards. They are NULL if
 * they were lost. Every member passes the same `sequence`. */
void comparison_begin(const struct route *route, uint64_t sequence,
                      const struct batch_summary *summary, struct log_entry *entries,
                      struct comparison_outcome *outcome);

/* Advances all comparisons until this one is over, but for no longer than a short patience. */
void comparison_attempt(const struct comparison_outcome *outcome);

/* The same until it is over, or for NULL until all are. Every member must be about to do so too,
 * since each passes on the others' messages. Gives up after `timeout_s`. */
void comparison_finish(const struct comparison_outcome *outcome, double timeout_s);

#endif
