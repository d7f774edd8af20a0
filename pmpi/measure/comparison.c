#include "pmpi/measure/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "pmpi/core/delay.h"
#include "pmpi/core/hooks.h"
#include "pmpi/measure/lock.h"
#include "pmpi/measure/slack.h"

#define PATIENCE_S 2e-3
/* A longer gap between two tests counts only as this, since the whole job may be suspended. */
#define LONGEST_GAP_S 0.01
/* Beyond this many unfinished comparisons, further ones drop their entries, to bound the memory. */
#define UNFINISHED_LIMIT 16
#define MERGED_AT_ONCE 8 /* floats, so that the compiler uses vectors */

/* The second message holds one of these, in ticks, for each entry that was long on any member. If
 * any entry has bytes, the highest bytes per tick of each follow. */
struct extremes {
    float longest;
    float minus_shortest;
};
_Static_assert(sizeof(struct batch_summary) <= SHORT_CHANNEL_BYTES, "too long");
_Static_assert((sizeof(struct extremes) + sizeof(float)) * BATCH_SIZE_LIMIT <= LONG_CHANNEL_BYTES,
               "too long");

struct comparison {
    struct route route;
    uint64_t sequence;
    struct log_entry *entries;
    struct batch_summary summary; /* merged, once `chosen_count` is set */
    size_t chosen_count;          /* the entries that were long on any member, moved to the front */
    struct delay_batch delay;
    struct exchange *exchange;
    struct comparison_outcome *outcome;
    struct comparison *next;
};

/* Any thread adds to `begun`. The one that has set `advancing` moves them to `unfinished`. */
static struct comparison *_Atomic begun;
static struct comparison *unfinished;
static atomic_flag advancing = ATOMIC_FLAG_INIT;
static atomic_int unfinished_count;

static void merge_summaries(void *restrict mine, const void *restrict theirs, size_t bytes)
{
    (void)bytes;
    struct batch_summary *a = mine;
    const struct batch_summary *b = theirs;
    for (size_t i = 0; i < ARRAY_LENGTH(a->long_calls); i++)
        a->long_calls[i] |= b->long_calls[i];
    a->proposed_id = MAX(a->proposed_id, b->proposed_id);
    a->pace.batch_s = MAX(a->pace.batch_s, b->pace.batch_s);
    a->pace.exchange_s = MAX(a->pace.exchange_s, b->pace.exchange_s);
    delay_slots_merge(&a->delay, &b->delay);
    a->has_bytes |= b->has_bytes;
    a->lost_entries |= b->lost_entries;
    a->was_late |= b->was_late;
}

static void merge_floats(void *restrict mine, const void *restrict theirs, size_t bytes)
{
    float *a = mine;
    const float *b = theirs;
    for (size_t base = 0; base < bytes / sizeof *a; base += MERGED_AT_ONCE)
        for (size_t i = 0; i < MERGED_AT_ONCE; i++)
            a[base + i] = MAX(a[base + i], b[base + i]);
}

/* Moves the entries that were long on any member to the front, and returns how many there are. */
static size_t choose_entries(struct log_entry *entries, const uint64_t *long_calls)
{
    size_t count = 0;
    for (size_t base = 0; base < BATCH_SIZE_LIMIT; base += 64) {
        uint64_t bits = long_calls[base / 64];
        if (bits == UINT64_MAX && count == base)
            count += 64;
        else
            for (; bits; bits &= bits - 1)
                entries[count++] = entries[base + (size_t)__builtin_ctzll(bits)];
    }
    return count;
}

static float float_ticks(const struct log_entry *entry)
{
    return (float)(int64_t)entry->ticks;
}

static struct exchange *extremes_exchange_create(struct comparison *comparison)
{
    size_t count = comparison->chosen_count;
    bool has_bytes = comparison->summary.has_bytes;
    size_t bytes = count * (sizeof(struct extremes) + (has_bytes ? sizeof(float) : 0));
    size_t padded_bytes = roundup(bytes, MERGED_AT_ONCE * sizeof(float));
    struct exchange *exchange = exchange_create(&comparison->route, CHANNEL_LONG,
                                                comparison->sequence, padded_bytes, merge_floats);
    if (!exchange)
        return NULL;

    struct extremes *extremes = exchange_data(exchange);
    struct log_entry *entries = comparison->entries;
    const uint64_t least_ticks = brief_ticks;
    memset((char *)extremes + bytes, 0, padded_bytes - bytes);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].ticks < least_ticks)
            entries[i].estimate_ticks = entries[i].bytes = 0;
        extremes[i] = (struct extremes){float_ticks(&entries[i]), -float_ticks(&entries[i])};
    }
    float *rates = (float *)(extremes + count);
    for (size_t i = 0; has_bytes && i < count; i++)
        rates[i] = entries[i].bytes ? (float)entries[i].bytes / float_ticks(&entries[i]) : 0;
    return exchange;
}

/* A rank that moves more data than the quickest, such as the root of a gather, needs more time. */
static float transfer_ticks_of(const struct log_entry *entry, float shortest, const float *rate)
{
    if (__builtin_expect(entry->bytes == 0, 1))
        return shortest;
    float at_best = (float)entry->bytes / *rate;
    float estimated = (float)(entry->ticks - entry->estimate_ticks);
    return MAX(shortest, MIN(at_best, estimated));
}

/* Not inlined, so that its loop has all the registers. */
__attribute__((noinline)) static void reconcile_entries(const struct comparison *comparison)
{
    size_t count = comparison->chosen_count;
    const struct extremes *extremes = exchange_data(comparison->exchange);
    const float *rates = (const float *)(extremes + count);
    const uint64_t notable_ticks = clock_ticks_in(RECONCILED_LEAST_IMBALANCE_S);

    measure_lock();
    const struct log_entry *entry = comparison->entries;
    for (size_t i = 0; i < count; i++, entry++) {
        float own = float_ticks(entry), shortest = -extremes[i].minus_shortest;
        struct reconciled collective = {
            .start_ticks = entry->start_ticks,
            .imbalance_ticks = (uint64_t)(int64_t)(extremes[i].longest - shortest),
        };
        struct site *site = entry->site;
        if (own > shortest)
            collective.slack_ticks =
                (uint64_t)(int64_t)(own - transfer_ticks_of(entry, shortest, &rates[i]));
        else
            site->last++;
        site->compared++;
        site->imbalance_ticks += collective.imbalance_ticks;
        site->measured_slack_ticks += collective.slack_ticks;
        slack_replace(site, entry->start_ticks, entry->estimate_ticks, collective.slack_ticks);
        if (__builtin_expect(collective.imbalance_ticks >= notable_ticks, 0)) {
            const struct reconciled offered = collective;
            measure_unlock();
            hooks_reconciled(&offered);
            measure_lock();
        }
    }
    measure_unlock();
}

static enum exchange_state comparison_advance(struct comparison *comparison)
{
    enum exchange_state state = exchange_advance(comparison->exchange);
    if (state == EXCHANGE_DONE && comparison->chosen_count == 0) {
        comparison->summary = *(struct batch_summary *)exchange_data(comparison->exchange);
        if (comparison->delay.factor)
            delay_end_comparison(delay_between_nodes(), comparison->delay,
                                 &comparison->summary.delay);
        if (comparison->summary.lost_entries)
            return EXCHANGE_PARTIAL;
        comparison->chosen_count =
            choose_entries(comparison->entries, comparison->summary.long_calls);
        if (comparison->chosen_count == 0)
            return EXCHANGE_DONE;
        exchange_destroy(comparison->exchange);
        comparison->exchange = extremes_exchange_create(comparison);
        state = comparison->exchange ? exchange_advance(comparison->exchange) : EXCHANGE_FAILED;
    }
    if (state == EXCHANGE_DONE)
        reconcile_entries(comparison);
    return state;
}

static void comparison_end(struct comparison *comparison, enum exchange_state state)
{
    if (state == EXCHANGE_FAILED) {
        exchanges_give_up();
        route_withdraw(&comparison->route);
    }
    struct comparison_outcome *outcome = comparison->outcome;
    measure_lock();
    if (outcome->awaited == comparison) {
        outcome->awaited = NULL;
        outcome->failed = state != EXCHANGE_DONE;
        outcome->proposed_id = comparison->summary.proposed_id;
        outcome->was_late = comparison->summary.was_late;
        outcome->pace = comparison->summary.pace;
        outcome->pending = false;
    }
    measure_unlock();
    exchange_destroy(comparison->exchange);
    free(comparison->entries);
    free(comparison);
    unfinished_count--;
}

/* A thread that finds another doing this need not wait, since that one advances its comparisons
 * too.
 */
static void advance_all(void)
{
    if (atomic_flag_test_and_set(&advancing))
        return;
    for (struct comparison *each = atomic_exchange(&begun, NULL), *next; each; each = next) {
        next = each->next;
        each->next = unfinished;
        unfinished = each;
    }
    for (struct comparison **link = &unfinished, *each; (each = *link);) {
        enum exchange_state state = comparison_advance(each);
        if (state == EXCHANGE_PENDING) {
            link = &each->next;
        } else {
            *link = each->next;
            comparison_end(each, state);
        }
    }
    if (exchanges_are_given_up())
        exchanges_discard_arrivals();
    atomic_flag_clear(&advancing);
}

void comparison_begin(const struct route *route, uint64_t sequence,
                      const struct batch_summary *summary, struct log_entry *entries,
                      struct comparison_outcome *outcome)
{
    struct comparison *comparison = malloc(sizeof *comparison);
    if (comparison) {
        *comparison = (struct comparison){
            .route = *route, .sequence = sequence, .entries = entries, .outcome = outcome};
        comparison->exchange = exchange_create(&comparison->route, CHANNEL_SHORT, sequence,
                                               sizeof *summary, merge_summaries);
    }
    if (!comparison || !comparison->exchange) {
        exchanges_give_up();
        route_withdraw(route);
        outcome->failed = true;
        free(comparison);
        free(entries);
        return;
    }
    if (++unfinished_count > UNFINISHED_LIMIT && route->id != WORLD_ROUTE_ID) {
        free(entries);
        comparison->entries = NULL;
    }
    struct batch_summary *message = exchange_data(comparison->exchange);
    memcpy(message, summary, sizeof *summary);
    message->lost_entries = !comparison->entries;
    if (summary->has_all_ranks && delay_between_nodes())
        comparison->delay =
            delay_begin_comparison(delay_between_nodes(), clock_monotonic_ns(), &message->delay);

    measure_lock();
    outcome->awaited = comparison;
    outcome->pending = true;
    measure_unlock();
    comparison->next = begun;
    while (!atomic_compare_exchange_weak(&begun, &comparison->next, comparison))
        continue;
}

static bool is_pending(const struct comparison_outcome *outcome)
{
    return outcome ? outcome->pending : unfinished_count > 0;
}

static void advance_for(const struct comparison_outcome *outcome, double limit_s)
{
    int64_t remaining_ticks = (int64_t)clock_ticks_in(limit_s);
    uint64_t longest_gap_ticks = clock_ticks_in(LONGEST_GAP_S), last_ticks = clock_ticks();
    while (is_pending(outcome) && remaining_ticks > 0) {
        advance_all();
        uint64_t now_ticks = clock_ticks();
        remaining_ticks -= (int64_t)MIN(now_ticks - last_ticks, longest_gap_ticks);
        last_ticks = now_ticks;
    }
}

void comparison_attempt(const struct comparison_outcome *outcome)
{
    advance_for(outcome, PATIENCE_S);
}

void comparison_finish(const struct comparison_outcome *outcome, double timeout_s)
{
    advance_for(outcome, timeout_s);
    while (is_pending(outcome)) {
        exchanges_give_up();
        advance_all();
    }
}
