/* Dividing work among ranks by their measured speeds, without reacting to noise.
 *
 * After each step every rank records its own speed, and the ranks sum their terms. Each then tests
 * whether it delays the others by more than noise can explain. If any does, every rank takes a
 * share in proportion to its speed. Nothing here grows with the number of ranks, and nothing
 * requires libm.
 */
#ifndef WEFT_MODEL_BALANCE_SHARES_H
#define WEFT_MODEL_BALANCE_SHARES_H

#include <stdbool.h>

#define RATE_WINDOW 15

/* One rank's recent speeds. All zero is a rank of which nothing is known. */
struct rate_estimate {
    double speeds[RATE_WINDOW]; /* work per second, newest first */
    int count;
    int steady;  /* how many of them came after the last lasting change */
    double work; /* of the last step */
    bool may_have_moved, is_settling;
};

/* Ignores a step without work or without time. */
void rate_estimate_add(struct rate_estimate *rate, double work, double seconds);

/* A move has been advised. A rank's speed depends on its share, through caches, fixed costs and
 * competing processes. So if its work does change, the old speeds no longer count, and the first
 * new step does not either, since it touches new memory. */
void rate_estimate_expect_move(struct rate_estimate *rate);

/* What is summed over the ranks. */
enum share_term {
    SHARE_WORK,
    SHARE_SPEED,
    SHARE_NOISE,
    SHARE_WORKERS, /* ranks whose speed is known */
    SHARE_UNKNOWN, /* ranks that have work, but too few steps for a known speed */
    SHARE_TERMS
};

/* `work` is what the rank did in the last step, here and below. */
void share_terms(const struct rate_estimate *rate, double work, double terms[SHARE_TERMS]);

/* Whether this rank's share exceeds share_due() by enough that data should move. */
bool share_is_excessive(const struct rate_estimate *rate, double work,
                        const double sums[SHARE_TERMS]);

/* The fraction of all work at which this rank would finish with the others. Only meaningful when
 * some rank's share is excessive. A rank that never had work gets none. */
double share_due(const struct rate_estimate *rate, const double sums[SHARE_TERMS]);

#endif
