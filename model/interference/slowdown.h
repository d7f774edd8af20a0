/* What a partner costs a job, estimated from shutters. doc/sharing.md gives the method. */
#ifndef WEFT_MODEL_INTERFERENCE_SLOWDOWN_H
#define WEFT_MODEL_INTERFERENCE_SLOWDOWN_H

#include <stdbool.h>
#include <stddef.h>

#include "common/comment/sharing_usage.h"
#include "common/util/error.h"

#define SLOWDOWN_MIN_SAMPLES 5
#define SLOWDOWN_CONFIDENCE 0.95
#define SLOWDOWN_PUBLISHED_DELTA 0.05

/* A job's rate of progress around one pause of its partner: finite, not negative, in any unit. */
struct shutter_sample {
    double before, during, after;
};

/* Estimates from samples in the order in which they were taken. Fails only if memory runs out. */
int slowdown_estimate(const struct shutter_sample *samples, size_t count, struct slowdown *result,
                      struct errmsg *err);

/* The same by Breslow's algorithm 4, which keeps only samples that show a slowdown and whose ends
 * differ by less than `delta`. It is biased, and is here for comparison. */
int slowdown_estimate_published(const struct shutter_sample *samples, size_t count, double delta,
                                struct slowdown *result, struct errmsg *err);

/* One estimate from two that are based on different samples. Either may be unknown. */
struct slowdown slowdown_pool(const struct slowdown *a, const struct slowdown *b);

#endif
