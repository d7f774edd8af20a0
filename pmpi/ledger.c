#include "pmpi/ledger.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "pmpi/actions.h"
#include "pmpi/lock.h"

#define FIRST_CAPACITY 16
#define ENTRY_BUDGET (12 * LEDGER_ENTRY_LIMIT) /* for all ledgers together */
#define BATCH_S 0.05
#define BATCH_PER_EXCHANGE 1000 /* a batch lasts this many times as long as comparing it */
#define PATIENCE_S 5.0
#define FINAL_PATIENCE_S 1.0

/* What members tell each other first. Every number is merged by its maximum. */
struct summary {
    uint64_t lengthy[LEDGER_ENTRY_LIMIT / 64];
    float batch_s;
    float exchange_s;
    bool blind;   /* a member has had no room for entries */
    bool cramped; /* a member has no room for more */
};

/* And then, for each entry that was lengthy on any of them. */
struct extremes {
    float longest_s;
    float minus_shortest_s;
    float bytes_per_s;
};
_Static_assert(sizeof(struct extremes[LEDGER_ENTRY_LIMIT]) <= EXCHANGE_BYTES_LIMIT, "too long");

struct ledger *ledger_slots[1 << LEDGER_SLOT_BITS];

static int attribute_key;
static bool running;
static bool threaded; /* on any rank */
/* Ledgers are reused and never freed, so a stale pointer in ledger_slots is harmless. */
static struct ledger *ledgers;
/* Also fills the empty slots. */
static struct ledger no_ledger = {.closed = true};
static atomic_int entries_left = ENTRY_BUDGET;
/* Where a member that is out of room writes, until it can tell the others. */
static struct entry scrap[LEDGER_ENTRY_LIMIT];

static struct entry *entries_create(unsigned capacity)
{
    struct entry *entries = NULL;
    if (atomic_fetch_sub(&entries_left, (int)capacity) >= (int)capacity)
        entries = malloc(capacity * sizeof *entries);
    if (!entries)
        entries_left += (int)capacity;
    return entries;
}

static void entries_destroy(struct entry *entries, unsigned capacity)
{
    if (entries && entries != scrap) {
        free(entries);
        entries_left += (int)capacity;
    }
}

static unsigned entry_count(const struct ledger *ledger)
{
    return ledger->entries ? (unsigned)(ledger->vacant - ledger->entries) : 0;
}

static void ledger_close(struct ledger *ledger)
{
    entries_destroy(ledger->entries, ledger->capacity);
    ledger->entries = ledger->vacant = ledger->quick_end = NULL;
    ledger->closed = true;
}

static void batch_begin(struct ledger *ledger)
{
    ledger->vacant = ledger->entries;
    ledger->quick_end = ledger->entries + ledger->due - 1;
    ledger->opened_ticks = clock_ticks();
    memset(ledger->lengthy, 0, sizeof ledger->lengthy);
}

/* Freeing a communicator need not bring its members together, so the open batch stays estimated. */
static int forget(handle comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)extra;
    struct ledger *ledger = value;
    ledger_close(ledger);
    books_lock();
    ledger->circle.comm = 0;
    books_unlock();
    return MPI_SUCCESS;
}

static struct ledger *ledger_claim(handle comm)
{
    books_lock();
    struct ledger *ledger = ledgers;
    while (ledger && ledger->circle.comm)
        ledger = ledger->next;
    if (!ledger && (ledger = malloc(sizeof *ledger))) {
        ledger->next = ledgers;
        ledgers = ledger;
    }
    if (ledger)
        *ledger = (struct ledger){.circle.comm = comm, .next = ledger->next};
    books_unlock();
    return ledger;
}

/* Members derive the same id for a communicator that descends from MPI_COMM_WORLD. Any other has
 * none, so threads could confuse its exchanges, and it may reach beyond this world. */
static struct ledger *ledger_create(handle comm, bool has_lineage, uint64_t id)
{
    struct ledger *ledger = ledger_claim(comm);
    if (!ledger)
        return &no_ledger;
    int is_inter = 0;
    mpi.Comm_test_inter(comm, &is_inter);
    mpi.Comm_rank(comm, &ledger->circle.rank);
    mpi.Comm_size(comm, &ledger->circle.size);
    ledger->circle.id = id;
    ledger->has_lineage = has_lineage;
    ledger->closed = !world.agreed || is_inter || (ledger->circle.size == 1) ||
                     (!has_lineage && (threaded || !exchange_reaches(comm)));
    ledger->due = 1;
    ledger->capacity = comm == mpi.comm_world ? LEDGER_ENTRY_LIMIT : FIRST_CAPACITY;
    mpi.Comm_set_attr(comm, attribute_key, ledger);
    return ledger;
}

struct ledger *ledger_find(handle comm)
{
    if (!running)
        return &no_ledger;
    comm &= mpi.handle_mask;
    struct ledger **slot = &ledger_slots[hash_slot(comm, LEDGER_SLOT_BITS)];
    struct ledger *ledger = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (ledger->circle.comm == comm)
        return ledger;
    int found = 0;
    mpi.Comm_get_attr(comm, attribute_key, &ledger, &found);
    if (!found)
        ledger = ledger_create(comm, false, 0);
    __atomic_store_n(slot, ledger, __ATOMIC_RELEASE);
    return ledger;
}

void ledger_beget(struct ledger *parent, handle child)
{
    if (!parent->has_lineage)
        return;
    uint64_t id = hash_number(hash_number(parent->circle.id, 0), parent->children++);
    if (child != mpi.comm_null)
        ledger_create(child, true, id);
}

static bool bit_is_set(const uint64_t *bits, unsigned index)
{
    return bits[index / 64] >> index % 64 & 1;
}

bool ledger_add(struct ledger *ledger, const struct timing *timing, uint64_t estimate_ticks)
{
    if (!ledger->entries) {
        ledger->entries = entries_create(ledger->capacity);
        if (!ledger->entries)
            ledger->entries = scrap;
        batch_begin(ledger);
    }
    if (entry_count(ledger) == ledger->capacity) {
        /* Nothing has brought the members together for too long. */
        ledger->overflowed = true;
        batch_begin(ledger);
    }
    unsigned index = entry_count(ledger);
    *ledger->vacant++ = (struct entry){timing->site, timing->start_ticks, timing->ticks,
                                       estimate_ticks, timing->bytes};
    if (timing->ticks >= brief_ticks)
        ledger->lengthy[index / 64] |= UINT64_C(1) << index % 64;
    return entry_count(ledger) >= ledger->due;
}

static void merge_summaries(void *mine, const void *theirs, size_t bytes)
{
    (void)bytes;
    struct summary *a = mine;
    const struct summary *b = theirs;
    for (size_t i = 0; i < ARRAY_LENGTH(a->lengthy); i++)
        a->lengthy[i] |= b->lengthy[i];
    a->batch_s = MAX(a->batch_s, b->batch_s);
    a->exchange_s = MAX(a->exchange_s, b->exchange_s);
    a->blind |= b->blind;
    a->cramped |= b->cramped;
}

static void merge_extremes(void *mine, const void *theirs, size_t bytes)
{
    float *a = mine;
    const float *b = theirs;
    for (size_t i = 0; i < bytes / sizeof *a; i++)
        a[i] = MAX(a[i], b[i]);
}

static void settle_entry(const struct ledger *ledger, const struct entry *entry,
                         const struct extremes *extremes)
{
    float own_s = (float)clock_seconds(entry->ticks), shortest_s = -extremes->minus_shortest_s;
    double transfer_s = shortest_s;
    /* A rank with more to move than the quickest, as a gather's root has, needs longer. */
    if (entry->bytes > 0) {
        double at_best_s = (double)entry->bytes / extremes->bytes_per_s;
        double estimated_s = clock_seconds(entry->ticks - entry->estimate_ticks);
        transfer_s = MAX(transfer_s, MIN(at_best_s, estimated_s));
    }
    bool was_last = own_s == shortest_s;
    uint64_t transfer_ticks = was_last ? entry->ticks : clock_ticks_in(transfer_s);
    struct settled collective = {
        .kind = wait_kind_of(entry->site->call),
        .site = (unsigned)(entry->site - site_table),
        .start_ticks = entry->start_ticks,
        .ticks = entry->ticks,
        .slack_ticks = entry->ticks - MIN(entry->ticks, transfer_ticks),
        .imbalance_ticks = clock_ticks_in(extremes->longest_s - shortest_s),
        .ranks = ledger->circle.size,
    };
    slack_settle(entry->site, &collective, entry->estimate_ticks, was_last);
    actions_settled(&collective);
}

static bool compare_entries(struct ledger *ledger, const uint64_t *chosen, double patience_s)
{
    struct extremes extremes[LEDGER_ENTRY_LIMIT];
    unsigned short indices[LEDGER_ENTRY_LIMIT];
    size_t count = 0;
    for (unsigned base = 0; base < entry_count(ledger); base += 64)
        for (uint64_t bits = chosen[base / 64]; bits; bits &= bits - 1)
            indices[count++] = (unsigned short)(base + (unsigned)__builtin_ctzll(bits));
    if (count == 0)
        return true;

    for (size_t i = 0; i < count; i++) {
        if (indices[i] >= entry_count(ledger))
            return false;
        struct entry *entry = &ledger->entries[indices[i]];
        if (!bit_is_set(ledger->lengthy, indices[i]))
            entry->estimate_ticks = entry->bytes = 0;
        float own_s = (float)clock_seconds(entry->ticks);
        extremes[i] =
            (struct extremes){own_s, -own_s, entry->bytes ? (float)entry->bytes / own_s : 0};
    }
    if (!exchange_all(&ledger->circle, extremes, count * sizeof *extremes, merge_extremes,
                      patience_s))
        return false;
    for (size_t i = 0; i < count; i++)
        settle_entry(ledger, &ledger->entries[indices[i]], &extremes[i]);
    return true;
}

static bool compare_batch(struct ledger *ledger, struct summary *summary, double patience_s)
{
    memcpy(summary->lengthy, ledger->lengthy, sizeof summary->lengthy);
    summary->blind = ledger->entries == scrap;
    return exchange_all(&ledger->circle, summary, sizeof *summary, merge_summaries, patience_s) &&
           !summary->blind && compare_entries(ledger, summary->lengthy, patience_s);
}

/* Sizes the next batch from what all members know, so that all come to the same answer. Returns
 * false if batches are too short to be worth comparing, and cannot grow. */
static bool dvfs(struct ledger *ledger, const struct summary *summary)
{
    double wanted_s = MAX(BATCH_S, BATCH_PER_EXCHANGE * summary->exchange_s);
    if (summary->batch_s > 2 * wanted_s)
        ledger->due = (unsigned)MAX(1, ledger->due * wanted_s / summary->batch_s);
    else if (summary->batch_s < wanted_s / 2 && ledger->due == ledger->capacity)
        return !summary->cramped;
    else if (summary->batch_s < wanted_s / 2)
        ledger->due = MIN(2 * ledger->due, ledger->capacity);
    return true;
}

void ledger_settle(struct ledger *ledger)
{
    uint64_t start_ticks = clock_ticks();
    bool must_grow = (ledger->overflowed || 2 * ledger->due >= ledger->capacity) &&
                     ledger->capacity < LEDGER_ENTRY_LIMIT;
    struct entry *larger = must_grow ? entries_create(2 * ledger->capacity) : NULL;
    struct summary summary = {
        .batch_s = (float)clock_seconds(start_ticks - ledger->opened_ticks),
        .exchange_s = (float)clock_seconds(ledger->exchange_ticks),
        .cramped = must_grow && !larger,
    };
    bool compared = compare_batch(ledger, &summary, PATIENCE_S);
    if (larger && !summary.cramped) {
        entries_destroy(ledger->entries, ledger->capacity);
        ledger->entries = larger;
        ledger->capacity *= 2;
    } else {
        entries_destroy(larger, 2 * ledger->capacity);
    }
    if (!compared || !dvfs(ledger, &summary)) {
        ledger_close(ledger);
        return;
    }
    ledger->overflowed = false;
    batch_begin(ledger);
    ledger->exchange_ticks = ledger->opened_ticks - start_ticks;
}

void ledgers_start(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(ledger_slots); i++)
        ledger_slots[i] = &no_ledger;
    if (world.in_session)
        return;
    double threads = world.thread_multiple;
    if (world_allreduce(&threads, 1, WORLD_MAX) == 0)
        exchange_start();
    threaded = threads > 0;
    running =
        mpi.Comm_create_keyval(attribute_never_copy, forget, &attribute_key, NULL) == MPI_SUCCESS;
    if (running)
        ledger_create(mpi.comm_world, true, 1);
}

/* All members take their communicators in the same order, that of their ids. */
static struct ledger *next_unsettled(void)
{
    struct ledger *first = NULL;
    for (struct ledger *ledger = ledgers; ledger; ledger = ledger->next)
        if (ledger->has_lineage && entry_count(ledger) > 0 &&
            (!first || ledger->circle.id < first->circle.id))
            first = ledger;
    return first;
}

void ledgers_stop(void)
{
    double arrived = 1;
    if (!running || world_allreduce(&arrived, 1, WORLD_SUM) < 0)
        return;
    running = false;
    for (struct ledger *ledger; (ledger = next_unsettled()); ledger_close(ledger))
        compare_batch(ledger, &(struct summary){0}, FINAL_PATIENCE_S);
    exchange_stop();
}
