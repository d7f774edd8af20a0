#include "model/balance/offload.h"

#include "common/util/array.h"
#include "common/util/hash.h"

#define BATCH_COST_NS 20000
#define LEAST_NS_PER_BYTE 0.1
/* The helper pays as much again, and the results come back after that. */
#define COST_FACTOR 2
#define AGEING 0.97
/* A helper gets less than an equal part, because items may differ and cannot be passed on. */
#define BATCH_SHARE 0.6
#define NEAR_TRIES 16
#define PAUSE_PER_REFUSAL_NS 2000
#define LONGEST_PAUSE_NS 200000

void offload_cost_add(struct offload_cost *cost, double bytes, double ns)
{
    /* The time of a small batch says nothing about bytes. */
    if (bytes * LEAST_NS_PER_BYTE < BATCH_COST_NS / 4.0)
        return;
    double extra = MAX((ns - BATCH_COST_NS) / bytes - LEAST_NS_PER_BYTE, 0);
    cost->extra_ns_per_byte += (extra - cost->extra_ns_per_byte) / 2;
}

void offload_cost_age(struct offload_cost *cost)
{
    cost->extra_ns_per_byte *= AGEING;
}

int64_t offload_batch(const struct offload_offer *offer, const struct offload_cost *cost)
{
    if (offer->remaining < 2)
        return 0;
    double share = BATCH_SHARE * (double)offer->remaining / (offer->helpers + 1);
    int64_t count = MIN(1 + (int64_t)share, offer->capacity);
    double moving_ns = BATCH_COST_NS + (double)count * offer->item_bytes *
                                           (LEAST_NS_PER_BYTE + cost->extra_ns_per_byte);
    return (double)count * offer->item_ns > COST_FACTOR * moving_ns ? count : 0;
}

int offload_next_rank(struct offload_search *search)
{
    int lead = search->lead;
    search->lead = -1;
    if (lead >= 0 && lead != search->rank)
        return lead;
    if (search->refusals < MIN(2 * search->near_count, NEAR_TRIES))
        return search
            ->near[(search->draws++ + (uint64_t)search->rank) % (uint64_t)search->near_count];
    uint64_t draw = hash_mix(hash_mix(search->draws++) + (uint64_t)search->rank);
    return (int)(((uint64_t)search->rank + 1 + draw % (uint64_t)(search->ranks - 1)) %
                 (uint64_t)search->ranks);
}

void offload_refused(struct offload_search *search, int named)
{
    /* Following every name could go round in a circle. */
    search->lead = search->refusals % 2 ? named : -1;
    search->refusals += search->refusals < INT32_MAX;
}

void offload_granted(struct offload_search *search, int giver)
{
    search->lead = giver;
    search->refusals = 0;
}

int64_t offload_pause_ns(const struct offload_search *search)
{
    return MIN((int64_t)search->refusals * PAUSE_PER_REFUSAL_NS, LONGEST_PAUSE_NS);
}
