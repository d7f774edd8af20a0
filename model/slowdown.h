/* What a partner costs a job, estimated from shutters. doc/sharing.md gives the method. */
#ifndef WEFT_MODEL_SLOWDOWN_H
#define WEFT_MODEL_SLOWDOWN_H

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

#define SLOWDOWN_MIN_SAMPLES 5
#define SLOWDOWN_CONFIDENCE 0.95
#define SLOWDOWN_PUBLISHED_DELTA 0.05

/* A job's rate of progress around one pause of its partner: finite, not negative, in any unit. */
struct shutter_sample {
    double before, during, after;
};

/* All zero means that there is no estimate. */
struct slowdown {
    bool known;         /* false: not enough samples, and the three shares mean nothing */
    long samples;       /* those that were used */
    double degradation; /* the share of its speed that the job loses; noise can make it negative */
    double low, high;   /* the confidence interval */
};

/* Estimates from samples in the order in which they were taken. Fails only for want of memory. */
int slowdown_estimate(const struct shutter_sample *samples, size_t count, struct slowdown *result,
                      struct error *err);

/* The same by Breslow's algorithm 4, which keeps only samples that show a slowdown and whose ends
 * differ by less than `delta`. It is biased, and is here for comparison. */
int slowdown_estimate_published(const struct shutter_sample *samples, size_t count, double delta,
                                struct slowdown *result, struct error *err);

#endif
