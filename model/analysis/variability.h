/* How the time for equal work varies between ranks and between iterations. */
#ifndef WEFT_MODEL_ANALYSIS_VARIABILITY_H
#define WEFT_MODEL_ANALYSIS_VARIABILITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

/* Kocoloski's Resource Variability (University of Pittsburgh, 2017, equation 3.1): 0 if the
 * coefficient of variation is under 1%, and otherwise the kurtosis with the sign of the skewness.
 * All are population moments, so a constant or single value gives 0, and two values give 1. */
struct moments {
    double mean, deviation;
    double rv;
};
struct moments moments_of(const double *values, size_t stride, size_t count);

enum distribution {
    DISTRIBUTION_STEADY,        /* 0 */
    DISTRIBUTION_MODES,         /* within 2 of 0: one broad mode, or several */
    DISTRIBUTION_NORMAL,        /* tails like a normal distribution's */
    DISTRIBUTION_SLOW_OUTLIERS, /* over 4 */
    DISTRIBUTION_FAST_OUTLIERS, /* under -4 */
    DISTRIBUTION_COUNT
};
enum distribution distribution_of(double rv);

struct timing {
    uint32_t rank, iteration;
    double seconds;
};

struct rank_timing {
    uint32_t rank, count;
    struct moments moments; /* over its iterations */
    bool slow;
};

struct iteration_timing {
    double rv; /* over its ranks */
    float mean_s, longest_s;
    uint32_t iteration, count;
};

/* Numbers that a regular sequence from the first to the last would have, and this one lacks. */
struct gaps {
    size_t count;
    uint32_t first;
};

struct variability {
    struct rank_timing *ranks; /* both ascending */
    struct iteration_timing *iterations;
    size_t rank_count, iteration_count;

    /* A rank that is absent from an iteration that others have. */
    size_t missing;
    struct timing first_missing;
    struct gaps absent_ranks, absent_iterations;

    double typical_s; /* the lower median of the ranks' means */
    size_t slow_ranks;

    /* A bulk-synchronous program takes the longest time of each iteration, where a machine without
     * variability would take the mean. `cost` is that excess, as a share of the mean;
     * `lasting_cost` is the part that the slowest rank would cause if no rank varied over time.
     * Both are NAN if every time is zero. */
    double cost, lasting_cost;
};

/* Leaves the timings, of which there must be at least one, sorted by iteration and then rank. A
 * rank is slow if its mean exceeds the typical one by the share `threshold`, and by more than
 * chance would explain. Fails if a rank has an iteration twice. */
int variability_analyse(struct variability *result, struct timing *timings, size_t count,
                        double threshold, struct errmsg *err);
void variability_clear(struct variability *result);

/* Whether to blame a node rather than some of its cores. */
bool variability_node_is_slow(size_t slow_ranks, size_t ranks, size_t nodes);

#endif
