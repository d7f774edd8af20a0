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
#include "pmpi/measure/comparison.h"
#include "pmpi/measure/sites.h"
#include "pmpi/measure/slack.h"

#define LOG_SLOT_BITS 8

/* Every member of the communicator has the same entry count, `due` and `capacity`. */
struct collective_log {
    handle comm;                  /* 0 once the communicator is freed */
    struct log_entry *entries;    /* NULL until the batch has any */
    struct log_entry *next_entry; /* the first that is not in use */
    struct log_entry *quick_end;  /* the fast path may add entries below this */
    int rank, size;
    unsigned due;          /* entries in a batch */
    unsigned long_entries; /* in this batch; the others were brief */
    unsigned capacity;
    unsigned reserved; /* of the entries that all logs together may have */
    bool overflowed;
    bool has_bytes;   /* some entry of this batch has */
    bool closed;      /* its collectives are estimated */
    bool has_route;   /* the peers are filled in */
    bool has_lineage; /* it descends from MPI_COMM_WORLD, and so has had an id from the start */
    bool was_late;    /* this member left the last comparison unfinished */
    unsigned late_batches, late_batches_limit; /* in a row, on any member */
    uint64_t children;
    uint64_t compared_entries;
    uint64_t opened_ticks;
    uint64_t exchange_ticks;
    struct comparison_outcome outcome; /* of the last batch */
    struct route route;
    struct collective_log *next, *next_free;
};

extern struct collective_log *collective_log_slots[1 << LOG_SLOT_BITS]
    __attribute__((visibility("hidden")));

void collective_logs_start(void);

/* Collective over the world. Reconciles the remaining entries. */
void collective_logs_stop(void);

/* The log of a valid communicator. If none can be created, the result is a closed log. */
struct collective_log *collective_log_find(handle comm);

/* The same in a few instructions, or NULL if the slow path is required. */
static inline struct collective_log *collective_log_find_quickly(handle comm)
{
    struct collective_log *log =
        __atomic_load_n(&collective_log_slots[hash_slot(comm, LOG_SLOT_BITS)], __ATOMIC_ACQUIRE);
    return log->comm == (comm & mpi.handle_mask) ? log : NULL;
}

/* Whether the next two functions may add an entry. Never for a closed log. */
static inline bool collective_log_has_room(const struct collective_log *log)
{
    return log->next_entry < log->quick_end;
}

static inline struct log_entry *collective_log_put_brief(struct collective_log *log,
                                                         struct site *site, uint64_t start_ticks,
                                                         uint64_t ticks)
{
    struct log_entry *entry = log->next_entry++;
    entry->site = site;
    entry->start_ticks = start_ticks;
    entry->ticks = ticks;
    return entry;
}

static inline struct log_entry *collective_log_put_long(struct collective_log *log,
                                                        struct site *site, uint64_t start_ticks,
                                                        uint64_t ticks, uint64_t estimate_ticks)
{
    struct log_entry *entry = collective_log_put_brief(log, site, start_ticks, ticks);
    log->long_entries++;
    entry->estimate_ticks = estimate_ticks;
    entry->bytes = 0;
    return entry;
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
