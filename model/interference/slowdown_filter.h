/* A running estimate of the share of its speed that a job loses while its partner runs.
 *
 * It keeps only as much history as its precision needs, and starts afresh when the harm changes.
 */
#ifndef WEFT_MODEL_INTERFERENCE_SLOWDOWN_FILTER_H
#define WEFT_MODEL_INTERFERENCE_SLOWDOWN_FILTER_H

#include <stdbool.h>

/* All zero knows nothing. */
struct slowdown_filter {
    double baseline; /* the job's recent rate alone */
    double latest;   /* and the last that was measured */
    double variance; /* of one sample, relative to the baseline */
    long samples;    /* ever */
    long changes;

    /* Since the last change, fading. */
    double weight, shared, alone, squares;
    double rise, fall; /* cumulative sums of the evidence for a change */
    double outburst;   /* the latest sample's harm if that was far above the rest; else 0 */
};

/* Takes the job's rates with and without the partner, measured side by side. `enough` is a harm
 * below which nothing has to be done, so that precision matters less. */
void slowdown_filter_add(struct slowdown_filter *filter, double shared_rate, double alone_rate,
                         double enough);

/* For when the partner has been changed on purpose. */
void slowdown_filter_reset(struct slowdown_filter *filter);

/* The estimate, and what the harm is unlikely to exceed. Both are 1 if nothing is known. */
double slowdown_filter_mean(const struct slowdown_filter *filter);
double slowdown_filter_bound(const struct slowdown_filter *filter);

/* Whether the estimate is young, or recent samples speak against it. */
bool slowdown_filter_is_uncertain(const struct slowdown_filter *filter);

/* The harm that this rate beside the partner shows against the baseline, if that is above the
 * estimate by more than noise and more than `tolerance`; else 0. */
double slowdown_filter_excess(const struct slowdown_filter *filter, double shared_rate,
                              double tolerance);

#endif
