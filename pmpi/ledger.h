/* Measures the slack of blocking collectives.
 *
 * Ranks leave a collective at about the same moment, so the one that spent least time in it came
 * last, and what any other spent beyond that was waiting. That needs no common clock. Each rank
 * enters its times in a ledger for the communicator. When a batch is due, and a collective has just
 * brought all members together anyway, they compare the batch.
 *
 * MPI forbids concurrent collectives on one communicator, so a ledger needs no lock.
 */
#ifndef WEFT_PMPI_LEDGER_H
#define WEFT_PMPI_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

#include "pmpi/exchange.h"
#include "pmpi/slack.h"

#define LEDGER_ENTRY_LIMIT 1024
#define LEDGER_SLOT_BITS 8

struct entry {
    struct site *site;
    uint64_t start_ticks;
    uint64_t ticks;
    /* Only if the call was not brief. */
    uint64_t estimate_ticks;
    uint64_t bytes;
};

/* All but the entries' contents is the same on every member. */
struct ledger {
    struct circle circle; /* its `comm` is 0 once the communicator is freed */
    struct entry *entries;
    struct entry *vacant;    /* the first that is not in use */
    struct entry *quick_end; /* a brief call needs only an entry while `vacant` is below this */
    unsigned due;            /* entries in a batch */
    unsigned capacity;
    bool overflowed;
    bool closed; /* its collectives are estimated */
    bool has_lineage;
    uint64_t children;
    uint64_t opened_ticks;
    uint64_t exchange_ticks;
    uint64_t lengthy[LEDGER_ENTRY_LIMIT / 64]; /* a bit for each entry that was not brief */
    struct ledger *next;
};

extern struct ledger *ledger_slots[1 << LEDGER_SLOT_BITS] __attribute__((visibility("hidden")));

void ledgers_start(void);

/* Compares what is left. Every rank of the world calls it. */
void ledgers_stop(void);

/* The ledger of a valid communicator. One that cannot be had is given as closed. */
struct ledger *ledger_find(handle comm);

/* Enters a brief call in a few instructions, or returns false if it takes more. */
static inline bool ledger_add_quickly(handle comm, struct site *site, uint64_t start_ticks,
                                      uint64_t ticks)
{
    struct ledger *ledger =
        __atomic_load_n(&ledger_slots[hash_slot(comm, LEDGER_SLOT_BITS)], __ATOMIC_ACQUIRE);
    if (ledger->circle.comm != (comm & mpi.handle_mask))
        return false;
    if (__builtin_expect(ledger->vacant >= ledger->quick_end, 0))
        return ledger->closed;
    struct entry *entry = ledger->vacant++;
    entry->site = site;
    entry->start_ticks = start_ticks;
    entry->ticks = ticks;
    return true;
}

/* Enters any call in a ledger that is not closed, and returns whether a batch is due. */
bool ledger_add(struct ledger *ledger, const struct timing *timing, uint64_t estimate_ticks);

/* Compares the batch. Only for when all members are known to have come this far. */
void ledger_settle(struct ledger *ledger);

/* Notes that a collective on `parent` has made `child`, which may be MPI_COMM_NULL. */
void ledger_beget(struct ledger *parent, handle child);

#endif
