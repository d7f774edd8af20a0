/* Speed-up, throughput and energy efficiency of one way to run jobs against another. STP and SEE
 * are Breslow's (UC San Diego, 2016, equations 2.2 and 2.3). What is not known is NAN. */
#ifndef WEFT_MODEL_ANALYSIS_COMPARISON_H
#define WEFT_MODEL_ANALYSIS_COMPARISON_H

#include <stddef.h>

/* An estimate with its 95% confidence interval. */
struct ratio {
    double value, low, high;
};

/* Times above zero of repeated runs. */
struct repeats {
    const double *seconds;
    size_t count;
};

/* The geometric mean. */
double repeats_mean_s(struct repeats repeats);

/* The ratio of the geometric means, with Welch's interval if each side has two runs. */
struct ratio comparison_speedup(struct repeats baseline, struct repeats other);

enum difference {
    DIFFERENCE_UNKNOWN, /* there is no interval */
    DIFFERENCE_NOISE,
    DIFFERENCE_FASTER,
    DIFFERENCE_SLOWER
};
enum difference comparison_difference(struct ratio speedup);

/* The mean speed-up of jobs that run together. Its bounds are the means of theirs, which holds
 * however their errors are correlated. */
struct ratio comparison_stp(const struct ratio *speedups, size_t jobs);

/* `baseline_watts` is the sum over the jobs, each by itself; `watts` is that of all together. */
double comparison_see(double stp, double baseline_watts, double watts);

#endif
