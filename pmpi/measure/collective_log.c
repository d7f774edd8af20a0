#include "pmpi/measure/collective_log.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/hooks.h"
#include "pmpi/measure/lock.h"

#define FIRST_CAPACITY 16
#define ENTRY_BUDGET (12 * LOG_ENTRY_LIMIT) /* for all logs together */
#define BATCH_S 0.05
#define BATCH_PER_EXCHANGE 1000 /* a batch lasts this many times as long as comparing it */
#define TIMEOUT_S 5.0
#define FINAL_TIMEOUT_S 1.0

/* The first message of a reconciliation. Every number is merged by its maximum. */
struct batch_summary {
    uint64_t long_calls[LOG_ENTRY_LIMIT / 64];
    float batch_s;
    float exchange_s;
    bool lost_entries; /* a member failed to allocate its entries */
    bool cannot_grow;  /* a member failed to allocate more */
};

/* The second message holds one of these for each entry that was long on any member. */
struct extremes {
    float longest_s;
    float minus_shortest_s;
    float bytes_per_s;
};
_Static_assert(sizeof(struct extremes[LOG_ENTRY_LIMIT]) <= EXCHANGE_BYTES_LIMIT, "too long");

struct collective_log *collective_log_slots[1 << LOG_SLOT_BITS];

static int attribute_key;
static bool running;
static bool threaded; /* on any rank */
/* Logs are reused and never freed, so a stale pointer in collective_log_slots is harmless. */
static struct collective_log *logs;
/* Also fills the empty slots. */
static struct collective_log no_log = {.closed = true};
static atomic_int entries_left = ENTRY_BUDGET;
/* A member that failed to allocate entries writes here, until it can tell the others. */
static struct log_entry discarded[LOG_ENTRY_LIMIT];

static struct log_entry *entries_create(unsigned capacity)
{
    struct log_entry *entries = NULL;
    if (atomic_fetch_sub(&entries_left, (int)capacity) >= (int)capacity)
        entries = malloc(capacity * sizeof *entries);
    if (!entries)
        entries_left += (int)capacity;
    return entries;
}

static void entries_destroy(struct log_entry *entries, unsigned capacity)
{
    if (entries && entries != discarded) {
        free(entries);
        entries_left += (int)capacity;
    }
}

static unsigned entry_count(const struct collective_log *log)
{
    return log->entries ? (unsigned)(log->next_entry - log->entries) : 0;
}

static void log_close(struct collective_log *log)
{
    entries_destroy(log->entries, log->capacity);
    log->entries = log->next_entry = log->quick_end = NULL;
    log->closed = true;
}

static void batch_begin(struct collective_log *log)
{
    log->next_entry = log->entries;
    log->quick_end = log->entries + log->due - 1;
    log->opened_ticks = clock_ticks();
    memset(log->long_calls, 0, sizeof log->long_calls);
}

/* Freeing a communicator need not synchronise its members, so the open batch keeps its estimates.
 */
static int on_comm_free(handle comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)extra;
    struct collective_log *log = value;
    log_close(log);
    measure_lock();
    log->group.comm = 0;
    measure_unlock();
    return MPI_SUCCESS;
}

static struct collective_log *log_claim(handle comm)
{
    measure_lock();
    struct collective_log *log = logs;
    while (log && log->group.comm)
        log = log->next;
    if (!log && (log = malloc(sizeof *log))) {
        log->next = logs;
        logs = log;
    }
    if (log)
        *log = (struct collective_log){.group.comm = comm, .next = log->next};
    measure_unlock();
    return log;
}

/* Members derive the same id for a communicator that descends from MPI_COMM_WORLD. Any other
 * communicator has no id, so threads could confuse its messages with another's, and it may include
 * processes of another world. */
static struct collective_log *log_create(handle comm, bool has_id, uint64_t id)
{
    struct collective_log *log = log_claim(comm);
    if (!log)
        return &no_log;
    int is_inter = 0;
    mpi.Comm_test_inter(comm, &is_inter);
    mpi.Comm_rank(comm, &log->group.rank);
    mpi.Comm_size(comm, &log->group.size);
    log->group.id = id;
    log->has_id = has_id;
    log->closed = !world.agreed || is_inter || (log->group.size == 1) ||
                  (!has_id && (threaded || !exchange_reaches(comm)));
    log->due = 1;
    log->capacity = comm == mpi.comm_world ? LOG_ENTRY_LIMIT : FIRST_CAPACITY;
    mpi.Comm_set_attr(comm, attribute_key, log);
    return log;
}

struct collective_log *collective_log_find(handle comm)
{
    if (!running)
        return &no_log;
    comm &= mpi.handle_mask;
    struct collective_log **slot = &collective_log_slots[hash_slot(comm, LOG_SLOT_BITS)];
    struct collective_log *log = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (log->group.comm == comm)
        return log;
    int found = 0;
    mpi.Comm_get_attr(comm, attribute_key, &log, &found);
    if (!found)
        log = log_create(comm, false, 0);
    __atomic_store_n(slot, log, __ATOMIC_RELEASE);
    return log;
}

void collective_log_inherit_id(struct collective_log *parent, handle child)
{
    if (!parent->has_id)
        return;
    uint64_t id = hash_mix(hash_mix(parent->group.id) + parent->children++);
    if (child != mpi.comm_null)
        log_create(child, true, id);
}

static bool bit_is_set(const uint64_t *bits, unsigned index)
{
    return bits[index / 64] >> index % 64 & 1;
}

bool collective_log_add(struct collective_log *log, const struct timing *timing,
                        uint64_t estimate_ticks)
{
    if (!log->entries) {
        log->entries = entries_create(log->capacity);
        if (!log->entries)
            log->entries = discarded;
        batch_begin(log);
    }
    if (entry_count(log) == log->capacity) {
        /* The log filled up without a synchronising collective, so these entries keep their
         * estimates. */
        log->overflowed = true;
        batch_begin(log);
    }
    unsigned index = entry_count(log);
    *log->next_entry++ = (struct log_entry){timing->site, timing->start_ticks, timing->ticks,
                                            estimate_ticks, timing->bytes};
    if (timing->ticks >= brief_ticks)
        log->long_calls[index / 64] |= UINT64_C(1) << index % 64;
    return entry_count(log) >= log->due;
}

static void merge_summaries(void *mine, const void *theirs, size_t bytes)
{
    (void)bytes;
    struct batch_summary *a = mine;
    const struct batch_summary *b = theirs;
    for (size_t i = 0; i < ARRAY_LENGTH(a->long_calls); i++)
        a->long_calls[i] |= b->long_calls[i];
    a->batch_s = MAX(a->batch_s, b->batch_s);
    a->exchange_s = MAX(a->exchange_s, b->exchange_s);
    a->lost_entries |= b->lost_entries;
    a->cannot_grow |= b->cannot_grow;
}

static void merge_extremes(void *mine, const void *theirs, size_t bytes)
{
    float *a = mine;
    const float *b = theirs;
    for (size_t i = 0; i < bytes / sizeof *a; i++)
        a[i] = MAX(a[i], b[i]);
}

static void reconcile_entry(const struct log_entry *entry, const struct extremes *extremes)
{
    float own_s = (float)clock_seconds(entry->ticks), shortest_s = -extremes->minus_shortest_s;
    double transfer_s = shortest_s;
    /* A rank that moves more data than the quickest, such as the root of a gather, needs more time.
     */
    if (entry->bytes > 0) {
        double at_best_s = (double)entry->bytes / extremes->bytes_per_s;
        double estimated_s = clock_seconds(entry->ticks - entry->estimate_ticks);
        transfer_s = MAX(transfer_s, MIN(at_best_s, estimated_s));
    }
    bool was_last = own_s == shortest_s;
    uint64_t transfer_ticks = was_last ? entry->ticks : clock_ticks_in(transfer_s);
    struct reconciled collective = {
        .start_ticks = entry->start_ticks,
        .slack_ticks = entry->ticks - MIN(entry->ticks, transfer_ticks),
        .imbalance_ticks = clock_ticks_in(extremes->longest_s - shortest_s),
    };
    slack_reconcile(entry->site, &collective, entry->estimate_ticks, was_last);
    hooks_reconciled(&collective);
}

static bool compare_entries(struct collective_log *log, const uint64_t *chosen, double timeout_s)
{
    struct extremes extremes[LOG_ENTRY_LIMIT];
    unsigned short indices[LOG_ENTRY_LIMIT];
    size_t count = 0;
    for (unsigned base = 0; base < entry_count(log); base += 64)
        for (uint64_t bits = chosen[base / 64]; bits; bits &= bits - 1)
            indices[count++] = (unsigned short)(base + (unsigned)__builtin_ctzll(bits));
    if (count == 0)
        return true;

    for (size_t i = 0; i < count; i++) {
        if (indices[i] >= entry_count(log))
            return false;
        struct log_entry *entry = &log->entries[indices[i]];
        if (!bit_is_set(log->long_calls, indices[i]))
            entry->estimate_ticks = entry->bytes = 0;
        float own_s = (float)clock_seconds(entry->ticks);
        extremes[i] =
            (struct extremes){own_s, -own_s, entry->bytes ? (float)entry->bytes / own_s : 0};
    }
    if (!exchange_all(&log->group, extremes, count * sizeof *extremes, merge_extremes, timeout_s))
        return false;
    for (size_t i = 0; i < count; i++)
        reconcile_entry(&log->entries[indices[i]], &extremes[i]);
    return true;
}

static bool compare_batch(struct collective_log *log, struct batch_summary *summary,
                          double timeout_s)
{
    memcpy(summary->long_calls, log->long_calls, sizeof summary->long_calls);
    summary->lost_entries = log->entries == discarded;
    return exchange_all(&log->group, summary, sizeof *summary, merge_summaries, timeout_s) &&
           !summary->lost_entries && compare_entries(log, summary->long_calls, timeout_s);
}

/* Sizes the next batch from the merged summary, so that all members choose the same size. Returns
 * false if batches are too short to be worth reconciling, and cannot grow. */
static bool resize_batch(struct collective_log *log, const struct batch_summary *summary)
{
    double wanted_s = MAX(BATCH_S, BATCH_PER_EXCHANGE * summary->exchange_s);
    if (summary->batch_s > 2 * wanted_s)
        log->due = (unsigned)MAX(1, log->due * wanted_s / summary->batch_s);
    else if (summary->batch_s < wanted_s / 2 && log->due == log->capacity)
        return !summary->cannot_grow;
    else if (summary->batch_s < wanted_s / 2)
        log->due = MIN(2 * log->due, log->capacity);
    return true;
}

void collective_log_reconcile(struct collective_log *log)
{
    uint64_t start_ticks = clock_ticks();
    bool must_grow =
        (log->overflowed || 2 * log->due >= log->capacity) && log->capacity < LOG_ENTRY_LIMIT;
    struct log_entry *larger = must_grow ? entries_create(2 * log->capacity) : NULL;
    struct batch_summary summary = {
        .batch_s = (float)clock_seconds(start_ticks - log->opened_ticks),
        .exchange_s = (float)clock_seconds(log->exchange_ticks),
        .cannot_grow = must_grow && !larger,
    };
    bool compared = compare_batch(log, &summary, TIMEOUT_S);
    if (larger && !summary.cannot_grow) {
        entries_destroy(log->entries, log->capacity);
        log->entries = larger;
        log->capacity *= 2;
    } else {
        entries_destroy(larger, 2 * log->capacity);
    }
    if (!compared || !resize_batch(log, &summary)) {
        log_close(log);
        return;
    }
    log->overflowed = false;
    batch_begin(log);
    log->exchange_ticks = log->opened_ticks - start_ticks;
}

void collective_logs_start(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(collective_log_slots); i++)
        collective_log_slots[i] = &no_log;
    if (world.in_session)
        return;
    double threads = world.thread_multiple;
    if (world_allreduce(&threads, 1, WORLD_MAX) == 0)
        exchange_start();
    threaded = threads > 0;
    running = mpi.Comm_create_keyval(attribute_never_copy, on_comm_free, &attribute_key, NULL) ==
              MPI_SUCCESS;
    if (running)
        log_create(mpi.comm_world, true, 1);
}

/* All members reconcile their communicators in the same order: that of their ids. */
static struct collective_log *next_unreconciled(void)
{
    struct collective_log *first = NULL;
    for (struct collective_log *log = logs; log; log = log->next)
        if (log->has_id && entry_count(log) > 0 && (!first || log->group.id < first->group.id))
            first = log;
    return first;
}

void collective_logs_stop(void)
{
    double arrived = 1;
    if (!running || world_allreduce(&arrived, 1, WORLD_SUM) < 0)
        return;
    running = false;
    for (struct collective_log *log; (log = next_unreconciled()); log_close(log))
        compare_batch(log, &(struct batch_summary){0}, FINAL_TIMEOUT_S);
    exchange_stop();
}
