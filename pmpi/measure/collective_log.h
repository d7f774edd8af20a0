/* Measures the slack of blocking collectives.
 *
 * Ranks leave a collective at about the same moment. So the rank that spent least time in it
 * arrived last, and any time that another spent beyond that was waiting. This requires no common
 * clock. Each rank records its times in a log for the communicator. When a batch of entries is
 * complete, and a collective has just synchronised all members anyway, they reconcile it: they
 * compare their times, and replace their estimates.
 *
 * MPI forbids concurrent collectives on one communicator, so a log needs no lock.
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

/* Every member of the communicator has the same entry count, `due` and `capacity`. */
struct collective_log {
    struct comm_group group; /* its `comm` is 0 once the communicator is freed */
    struct log_entry *entries;
    struct log_entry *next_entry; /* the first that is not in use */
    struct log_entry *quick_end;  /* the fast path may add entries below this */
    unsigned due;                 /* entries in a batch */
    unsigned capacity;
    bool overflowed;
    bool closed; /* its collectives are estimated */
    bool has_id; /* it descends from MPI_COMM_WORLD, so `group.id` is unique */
    uint64_t children;
    uint64_t opened_ticks;
    uint64_t exchange_ticks;
    uint64_t long_calls[LOG_ENTRY_LIMIT / 64]; /* a bit for each entry that was not brief */
    struct collective_log *next;
};

extern struct collective_log *collective_log_slots[1 << LOG_SLOT_BITS]
    __attribute__((visibility("hidden")));

void collective_logs_start(void);

/* Collective over the world. Reconciles the remaining entries. */
void collective_logs_stop(void);

/* The log of a valid communicator. If none can be created, the result is a closed log. */
struct collective_log *collective_log_find(handle comm);

/* Records a brief call in a few instructions, or returns false if the slow path is required. */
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

/* Records any call in a log that is not closed, and returns whether the batch is complete. */
bool collective_log_add(struct collective_log *log, const struct timing *timing,
                        uint64_t estimate_ticks);

/* Reconciles the batch. Every member must be known to have reached the same collective. */
void collective_log_reconcile(struct collective_log *log);

/* Derives the id of `child`, which a collective on `parent` has created and which may be
 * MPI_COMM_NULL. */
void collective_log_inherit_id(struct collective_log *parent, handle child);

#endif
