/* A running estimate of the share of its speed that a job loses while its partner runs.
 *
 * It keeps only as much history as its precision needs, and restarts when the slowdown changes.
 */
#ifndef WEFT_MODEL_INTERFERENCE_SLOWDOWN_FILTER_H
#define WEFT_MODEL_INTERFERENCE_SLOWDOWN_FILTER_H

#include <stdbool.h>

/* All zero is an empty filter. */
struct slowdown_filter {
    double baseline; /* the job's recent rate alone */
    double latest;   /* and the last that was measured */
    double variance; /* of one sample, relative to the baseline */
    long samples;    /* in total */
    long changes;

    /* Since the last change, with decay. */
    double weight, shared, alone, squares;
    double rise, fall; /* cumulative sums of the evidence for a change */
    double spike;      /* the latest sample's slowdown if it was a high outlier; else 0 */
};

/* Adds the job's rates with and without the partner, measured close together. A slowdown below
 * `tolerated` requires no action, so precision matters less there. */
void slowdown_filter_add(struct slowdown_filter *filter, double shared_rate, double alone_rate,
                         double tolerated);

/* Discards the history. Call it after changing the partner's throttling. */
void slowdown_filter_reset(struct slowdown_filter *filter);

/* The estimate, and its upper confidence bound. Both are 1 if nothing is known. */
double slowdown_filter_mean(const struct slowdown_filter *filter);
double slowdown_filter_bound(const struct slowdown_filter *filter);

/* Whether the estimate has few samples, or recent samples contradict it. */
bool slowdown_filter_is_uncertain(const struct slowdown_filter *filter);

/* The slowdown that this shared rate implies against the baseline, if that is above the
 * estimate by more than noise and more than `tolerance`; else 0. */
double slowdown_filter_excess(const struct slowdown_filter *filter, double shared_rate,
                              double tolerance);

#endif
