/* The delay that Weft's actions have caused a job, as one rank knows it.
 *
 * Ranks that are late at the same moment delay the job only once. A node's ranks find that out in
 * shared memory. Nodes find it out when all ranks compare a batch of collectives, since the time
 * from the last comparison is a clock that they share. Whatever a comparison cannot resolve is
 * taken to add up over the nodes, so a job without such collectives gets less saving and no more
 * delay.
 */
#ifndef WEFT_MODEL_POWER_DELAY_ACCOUNT_H
#define WEFT_MODEL_POWER_DELAY_ACCOUNT_H

#include "model/criticality/label.h"

#define DELAY_SLOTS 32

/* Zero-initialise it. */
struct node_delay {
    struct releases recent;
    atomic_int_least64_t total_ns;
};

/* A rank's delay in each 2 ms since the last comparison. Comparisons merge it by the maximum. */
struct delay_slots {
    uint16_t us[DELAY_SLOTS];
};

/* Any thread may use it. Set the first three members, and zero the rest. */
struct delay_account {
    struct node_delay *node;
    int nodes;
    atomic_int_least64_t since_ns; /* the start, and then the last comparison */
    atomic_int_least64_t settled_ns, node_settled_ns, waits;
    _Atomic uint16_t slots_us[DELAY_SLOTS];
};

/* Call it for every wait that could have been delayed, also with a `late_ns` of 0. */
void delay_charge(struct delay_account *account, int64_t release_ns, int64_t late_ns);
int64_t delay_total_ns(const struct delay_account *account, int64_t now_ns);

/* What a rank keeps between the two ends of a comparison. */
struct delay_batch {
    int64_t counted_ns;
    int64_t factor; /* 0 if there is no batch */
};

struct delay_batch delay_begin_comparison(struct delay_account *account, int64_t now_ns,
                                          struct delay_slots *own);
void delay_slots_merge(struct delay_slots *into, const struct delay_slots *other);
void delay_end_comparison(struct delay_account *account, struct delay_batch batch,
                          const struct delay_slots *merged);

#endif
