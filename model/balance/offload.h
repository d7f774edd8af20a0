/* The decisions of weft_map(): whom an idle rank asks for items, and how many a rank gives. */
#ifndef WEFT_MODEL_BALANCE_OFFLOAD_H
#define WEFT_MODEL_BALANCE_OFFLOAD_H

#include <stdbool.h>
#include <stdint.h>

/* What giving a batch away costs the giver. Zero-initialise it. */
struct offload_cost {
    double extra_ns_per_byte; /* beyond the least that is assumed */
};

void offload_cost_add(struct offload_cost *cost, double bytes, double ns);
/* Once in each call, so that a rank that has stopped giving tries again in time. */
void offload_cost_age(struct offload_cost *cost);

struct offload_offer {
    int64_t remaining; /* items that have not been started */
    int64_t capacity;  /* of the helper's buffer */
    int helpers;       /* that are expected to ask, including this one */
    double item_ns;
    double item_bytes; /* in and out */
};

/* 0 if moving the items would cost more than computing them. */
int64_t offload_batch(const struct offload_offer *offer, const struct offload_cost *cost);

/* An idle rank's search. It first asks the rank that last had work to give, since that is likely to
 * be late again, or one that another idle rank has named. Then it tries ranks of its node, and only
 * after those any rank. */
struct offload_search {
    int rank, ranks;
    const int *near; /* the other ranks of the node */
    int near_count;
    int lead;     /* the rank to ask next, or -1 */
    int refusals; /* since the last batch */
    uint64_t draws;
};

int offload_next_rank(struct offload_search *search);

/* `named` is the rank that last gave to the one that refused, or -1. */
void offload_refused(struct offload_search *search, int named);
void offload_granted(struct offload_search *search, int giver);

/* How long to wait before asking again, so that idle ranks leave the network to the others. */
int64_t offload_pause_ns(const struct offload_search *search);

#endif
