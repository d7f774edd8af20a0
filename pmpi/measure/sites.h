/* The places in the application that call MPI, and what each has cost. */
#ifndef WEFT_PMPI_MEASURE_SITES_H
#define WEFT_PMPI_MEASURE_SITES_H

#include <limits.h>
#include <stdint.h>

#include "pmpi/core/action.h"
#include "pmpi/core/calls.h"
#include "pmpi/core/slot_hash.h"

#define SITE_SLOT_BITS 13

/* See pmpi/measure/volume.h. Updated atomically. */
struct site_volume {
    uint64_t sampled_calls;
    uint64_t small_calls, small_bytes; /* among the sampled */
    uint64_t large_calls, large_bytes; /* among all */
};

struct site {
    word quick_caller; /* `caller`, or 0 in a binding, or while calls must take the slow path */
    word caller;       /* a return address; 0 stands for all those that found the table full */
    const struct call *call;
    /* If the caller is one of MPI's language bindings: how many words further up the stack its own
     * return address lies. Such a site only leads to the application's, and counts nothing. */
    size_t outward;
    uint64_t count;
    uint64_t ticks;
    uint64_t last_type; /* see payload_bytes_at() */
    struct site_volume volume;
    uint64_t next_sample_ticks; /* see pmpi/measure/callers.h */

    /* These need measure_lock(). */
    uint64_t slack_ticks;
    uint64_t measured_slack_ticks;
    uint64_t compared;
    uint64_t last;
    uint64_t imbalance_ticks;
    uint64_t transfer_ticks; /* counted as transfer by this rank's own cost model */
    uint64_t largest_transfer_ticks;
    int largest_transfer_class;
};

extern struct site site_table[SITE_LIMIT] __attribute__((visibility("hidden")));
extern struct site *site_slots[1 << SITE_SLOT_BITS] __attribute__((visibility("hidden")));

/* Before any site is looked for. */
void sites_start(void);

/* How much of site_table is in use. Safe on any thread. */
unsigned site_count(void);

/* The site of a call in progress on this thread. `caller` is its wrapper's return address, and
 * `frame` that wrapper's canonical frame address. Never fails. */
struct site *site_find(const struct call *call, word caller, const word *frame);

/* A return address that lies on the stack. Pointer authentication signs it in its upper bits. */
static inline word saved_address(word saved)
{
#ifdef __aarch64__
    return saved & (((word)1 << 48) - 1);
#else
    return saved;
#endif
}

static inline struct site *site_in_slot(word caller)
{
    return __atomic_load_n(&site_slots[hash_slot(caller, SITE_SLOT_BITS)], __ATOMIC_ACQUIRE);
}

/* As site_find(), in a few instructions, or NULL if the slow path is required. */
static inline struct site *site_find_quickly(const struct call *call, word caller,
                                             const word *const *frame)
{
    struct site *site = site_in_slot(caller);
    if (__builtin_expect(site->quick_caller != caller, 0)) {
        const word *outer = *frame;
        do {
            if (site->caller != caller || site->call != call || !site->outward)
                return NULL;
            outer += site->outward;
            caller = saved_address(outer[-1]);
            site = site_in_slot(caller);
        } while (site->quick_caller != caller);
    }
    return site->call == call ? site : NULL;
}

static inline void site_tally(struct site *site, uint64_t ticks)
{
    if (__builtin_expect(world.thread_multiple, 0)) {
        __atomic_fetch_add(&site->count, 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&site->ticks, ticks, __ATOMIC_RELAXED);
    } else {
        site->count++;
        site->ticks += ticks;
    }
}

struct site_place {
    char module[PATH_MAX];
    uint64_t offset;
    const char *symbol; /* or NULL */
};

/* Where the site lies in the program's files. Returns false if that is unknown. For one thread at
 * a time. */
bool site_locate(const struct site *site, struct site_place *place);

/* The same for any return address, without the symbol. */
bool address_locate(word address, struct site_place *place);

#endif
