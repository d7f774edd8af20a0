#include "pmpi/measure/collective_log.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/hash.h"
#include "pmpi/core/comm.h"
#include "pmpi/measure/lock.h"

#define FIRST_CAPACITY 16
#define ENTRY_BUDGET (12 * BATCH_SIZE_LIMIT) /* for all logs together, but the world's */
#define FIRST_LATE_BATCHES_LIMIT 2
#define TIMEOUT_S 5.0
#define FINAL_TIMEOUT_S 1.0

struct collective_log *collective_log_slots[1 << LOG_SLOT_BITS];

static int attribute_key;
static bool running;
static bool threaded; /* on any rank */
/* Logs are reused and never freed, so a stale pointer in collective_log_slots is harmless. */
static struct collective_log *logs, *free_logs;
/* Also fills the empty slots. */
static struct collective_log no_log = {.closed = true};
static atomic_int entries_left = ENTRY_BUDGET;
/* A member that has no memory for entries writes here, until it can tell the others. */
static struct log_entry discarded[BATCH_SIZE_LIMIT];

static bool entries_reserve(struct collective_log *log)
{
    int more = (int)(log->capacity - log->reserved);
    if (more == 0 || log->route.id == WORLD_ROUTE_ID)
        return true;
    if (atomic_fetch_sub(&entries_left, more) < more) {
        entries_left += more;
        return false;
    }
    log->reserved = log->capacity;
    return true;
}

/* The caller frees the result, which is NULL if the entries were lost. */
static struct log_entry *entries_take(struct collective_log *log)
{
    struct log_entry *entries = log->entries == discarded ? NULL : log->entries;
    log->entries = log->next_entry = log->quick_end = NULL;
    return entries;
}

static unsigned entry_count(const struct collective_log *log)
{
    return log->entries ? (unsigned)(log->next_entry - log->entries) : 0;
}

static void log_close(struct collective_log *log)
{
    free(entries_take(log));
    entries_left += (int)log->reserved;
    log->reserved = 0;
    log->closed = true;
}

static void batch_begin(struct collective_log *log, uint64_t start_ticks)
{
    if (!log->entries && entries_reserve(log))
        log->entries = malloc(log->capacity * sizeof *log->entries);
    if (!log->entries)
        log->entries = discarded;
    log->next_entry = log->entries;
    log->quick_end = log->entries + log->due - 1;
    if (!log->opened_ticks || log->overflowed)
        log->opened_ticks = start_ticks;
    log->long_entries = 0;
    log->has_bytes = false;
}

/* Freeing a communicator need not synchronise its members, so the open batch keeps its estimates.
 */
static int on_comm_free(handle comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)extra;
    struct collective_log *log = value;
    log_close(log);
    measure_lock();
    log->comm = 0;
    log->next_free = free_logs;
    free_logs = log;
    measure_unlock();
    return MPI_SUCCESS;
}

static struct collective_log *log_claim(handle comm)
{
    measure_lock();
    struct collective_log *log = free_logs;
    if (log) {
        free_logs = log->next_free;
    } else if ((log = malloc(sizeof *log))) {
        log->next = logs;
        logs = log;
    }
    if (log)
        *log = (struct collective_log){.comm = comm, .next = log->next};
    measure_unlock();
    return log;
}

/* Members derive the same id for a communicator that descends from MPI_COMM_WORLD. Any other has
 * the id 0 until its first comparison, so threads could confuse its messages with another's. */
static struct collective_log *log_create(handle comm, uint64_t id)
{
    struct collective_log *log = log_claim(comm);
    if (!log)
        return &no_log;
    int is_inter = 0;
    mpi.Comm_test_inter(comm, &is_inter);
    mpi.Comm_rank(comm, &log->rank);
    mpi.Comm_size(comm, &log->size);
    log->route.id = id;
    log->has_lineage = id != 0;
    log->closed = !world.agreed || is_inter || log->size == 1 || (!id && threaded);
    log->due = 1;
    log->late_batches_limit = FIRST_LATE_BATCHES_LIMIT;
    log->capacity = id == WORLD_ROUTE_ID ? BATCH_SIZE_LIMIT : FIRST_CAPACITY;
    mpi.Comm_set_attr(comm, attribute_key, log);
    return log;
}

struct collective_log *collective_log_find(handle comm)
{
    if (!running)
        return &no_log;
    comm &= mpi.handle_mask;
    struct collective_log *log = collective_log_find_quickly(comm);
    if (log)
        return log;
    int found = 0;
    mpi.Comm_get_attr(comm, attribute_key, &log, &found);
    if (!found)
        log = log_create(comm, 0);
    __atomic_store_n(&collective_log_slots[hash_slot(comm, LOG_SLOT_BITS)], log, __ATOMIC_RELEASE);
    return log;
}

void collective_log_inherit_id(struct collective_log *parent, handle child)
{
    if (!parent->has_lineage)
        return;
    uint64_t id = hash_mix(hash_mix(parent->route.id) + parent->children++);
    if (child != mpi.comm_null)
        log_create(child, id);
}

bool collective_log_add(struct collective_log *log, const struct timing *timing,
                        uint64_t estimate_ticks)
{
    /* If the log fills up without a synchronising collective, its entries keep their estimates. */
    bool is_full = log->entries && entry_count(log) == log->capacity;
    log->overflowed |= is_full;
    if (!log->entries || is_full)
        batch_begin(log, timing->start_ticks);
    if (timing->ticks < brief_ticks) {
        collective_log_put_brief(log, timing->site, timing->start_ticks, timing->ticks);
    } else {
        struct log_entry *entry = collective_log_put_long(log, timing->site, timing->start_ticks,
                                                          timing->ticks, estimate_ticks);
        if (timing->bytes >= TRANSFER_MIN_BYTES) {
            entry->bytes = timing->bytes;
            log->has_bytes = true;
        }
    }
    return entry_count(log) >= log->due;
}

static void mark_long_calls(const struct collective_log *log, uint64_t *bits)
{
    unsigned count = entry_count(log);
    unsigned first = log->long_entries == count ? count / 64 * 64 : 0;
    memset(bits, 0xff, first / 8);
    const uint64_t least_ticks = brief_ticks;
    for (size_t i = first, left = log->long_entries - first; left > 0 && i < count; i++) {
        if (log->entries[i].ticks >= least_ticks) {
            bits[i / 64] |= UINT64_C(1) << i % 64;
            left--;
        }
    }
}

static void batch_compare(struct collective_log *log, uint64_t now_ticks)
{
    if (!log->has_route)
        route_plan(&log->route, log->comm, log->rank, log->size);
    log->has_route = true;
    struct batch_summary summary = {
        .proposed_id = hash_mix(hash_mix(now_ticks) + (uint64_t)world.rank),
        .pace = {.entries = entry_count(log),
                 .batch_s = (float)clock_seconds(now_ticks - MIN(now_ticks, log->opened_ticks)),
                 .exchange_s = (float)clock_seconds(log->exchange_ticks)},
        .has_all_ranks = log->size == world.size,
        .was_late = log->was_late,
        .has_bytes = log->has_bytes,
    };
    mark_long_calls(log, summary.long_calls);
    /* Members that have logged different numbers of calls then fail to match. */
    log->compared_entries += entry_count(log);
    comparison_begin(&log->route, log->compared_entries, &summary, entries_take(log),
                     &log->outcome);
}

/* A member that has made a call which Weft did not see closes each batch one call too late, and its
 * times would be paired with the wrong ones. That looks like lateness, until all wait for it. */
static bool must_wait_for_members(struct collective_log *log)
{
    log->late_batches = log->outcome.was_late ? log->late_batches + 1 : 0;
    if (log->late_batches < log->late_batches_limit)
        return false;
    log->late_batches = 0;
    log->late_batches_limit *= 2;
    return true;
}

/* The members must act alike, but some may finish a comparison long before others. So none acts on
 * its outcome until the next batch is complete. */
void collective_log_reconcile(struct collective_log *log)
{
    uint64_t start_ticks = clock_ticks();
    comparison_finish(&log->outcome, TIMEOUT_S);
    if (log->outcome.failed) {
        log_close(log);
        return;
    }
    log->due = batch_size_next(log->due, &log->outcome.pace);
    bool must_wait = must_wait_for_members(log) || !log->route.id;
    batch_compare(log, start_ticks);
    if (must_wait)
        comparison_finish(&log->outcome, TIMEOUT_S);
    else
        comparison_attempt(&log->outcome);
    log->was_late = log->outcome.pending;
    if (!log->route.id && !log->outcome.failed)
        log->route.id = log->outcome.proposed_id;

    unsigned wanted = 2 * (log->overflowed ? MAX(log->due, log->capacity) : log->due);
    log->capacity = MIN(MAX(log->capacity, wanted), BATCH_SIZE_LIMIT);
    log->overflowed = false;
    log->opened_ticks = clock_ticks();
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
        exchanges_start();
    threaded = threads > 0;
    running = mpi.Comm_create_keyval(attribute_never_copy, on_comm_free, &attribute_key, NULL) ==
              MPI_SUCCESS;
    if (running)
        log_create(mpi.comm_world, WORLD_ROUTE_ID);
}

static bool is_unreconciled(const struct collective_log *log)
{
    return log->route.id && entry_count(log) > 0 && !log->outcome.failed;
}

static int by_id(const void *a, const void *b)
{
    uint64_t first = (*(struct collective_log *const *)a)->route.id;
    uint64_t second = (*(struct collective_log *const *)b)->route.id;
    return (first > second) - (first < second);
}

/* All members reconcile their communicators in the same order: that of their ids. */
static void reconcile_remaining(void)
{
    size_t count = 0;
    for (const struct collective_log *log = logs; log; log = log->next)
        count += is_unreconciled(log);
    struct collective_log **sorted = calloc(count + 1, sizeof(struct collective_log *));
    if (!sorted)
        return;
    count = 0;
    for (struct collective_log *log = logs; log; log = log->next)
        if (is_unreconciled(log))
            sorted[count++] = log;
    qsort(sorted, count, sizeof(struct collective_log *), by_id);
    for (size_t i = 0; i < count; i++) {
        batch_compare(sorted[i], clock_ticks());
        comparison_finish(&sorted[i]->outcome, FINAL_TIMEOUT_S);
        log_close(sorted[i]);
    }
    free(sorted);
}

void collective_logs_stop(void)
{
    double arrived = 1;
    if (!running || world_allreduce(&arrived, 1, WORLD_SUM) < 0)
        return;
    running = false;
    comparison_finish(NULL, FINAL_TIMEOUT_S);
    reconcile_remaining();
    exchanges_stop();
}
