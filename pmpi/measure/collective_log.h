/* Measures the slack of blocking collectives.
 *
 * Ranks leave a collective at about the same moment, so the one that spent least time in it came
 * last, and what any other spent beyond that was waiting. That needs no common clock. Each rank
 * enters its times in a ledger for the communicator. When a batch is due, and a collective has just
 * brought all members together anyway, they compare the batch.
 *
 * MPI forbids concurrent collectives on one communicator, so a ledger needs no lock.
 */
#ifndef WEFT_PMPI_MEASURE_COLLECTIVE_LOG_H
#define WEFT_PMPI_MEASURE_COLLECTIVE_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include "pmpi/core/abi.h"
#include "pmpi/core/slot_hash.h"
#include "pmpi/measure/exchange.h"
#include "pmpi/measure/sites.h"
#include "pmpi/measure/slack.h"

#define LOG_ENTRY_LIMIT 1024
#define LOG_SLOT_BITS 8

struct log_entry {
    struct site *site;
    uint64_t start_ticks;
    uint64_t ticks;
    /* Only if the call was not brief. */
    uint64_t estimate_ticks;
    uint64_t bytes;
};

/* All but the entries' contents is the same on every member. */
struct collective_log {
    struct comm_group group; /* its `comm` is 0 once the communicator is freed */
    struct log_entry *entries;
    struct log_entry *next_entry; /* the first that is not in use */
    struct log_entry *quick_end; /* a brief call needs only an entry while `vacant` is below this */
    unsigned due;                /* entries in a batch */
    unsigned capacity;
    bool overflowed;
    bool closed; /* its collectives are estimated */
    bool has_id;
    uint64_t children;
    uint64_t opened_ticks;
    uint64_t exchange_ticks;
    uint64_t long_calls[LOG_ENTRY_LIMIT / 64]; /* a bit for each entry that was not brief */
    struct collective_log *next;
};

extern struct collective_log *collective_log_slots[1 << LOG_SLOT_BITS]
    __attribute__((visibility("hidden")));

void collective_logs_start(void);

/* Compares what is left. Every rank of the world calls it. */
void collective_logs_stop(void);

/* The ledger of a valid communicator. One that cannot be had is given as closed. */
struct collective_log *collective_log_find(handle comm);

/* Enters a brief call in a few instructions, or returns false if it takes more. */
static inline bool collective_log_add_quickly(handle comm, struct site *site, uint64_t start_ticks,
                                              uint64_t ticks)
{
    struct collective_log *log =
        __atomic_load_n(&collective_log_slots[hash_slot(comm, LOG_SLOT_BITS)], __ATOMIC_ACQUIRE);
    if (log->group.comm != (comm & mpi.handle_mask))
        return false;
    if (__builtin_expect(log->next_entry >= log->quick_end, 0))
        return log->closed;
    struct log_entry *entry = log->next_entry++;
    entry->site = site;
    entry->start_ticks = start_ticks;
    entry->ticks = ticks;
    return true;
}

/* Enters any call in a ledger that is not closed, and returns whether a batch is due. */
bool collective_log_add(struct collective_log *log, const struct timing *timing,
                        uint64_t estimate_ticks);

/* Compares the batch. Only for when all members are known to have come this far. */
void collective_log_reconcile(struct collective_log *log);

/* Notes that a collective on `parent` has made `child`, which may be MPI_COMM_NULL. */
void collective_log_inherit_id(struct collective_log *parent, handle child);

#endif
