#include "model/analysis/knee.h"

#include <math.h>

#include <gsl/gsl_cdf.h>

/* The logarithm of the factor by which the mean of one run may be off, at this confidence. */
static double doubt_of_one_run(const struct repeats *costs, size_t count, double confidence)
{
    double squares = 0, freedom = 0;
    for (size_t i = 0; i < count; i++) {
        double mean = repeats_mean_s(costs[i]);
        for (size_t run = 0; run < costs[i].count; run++)
            squares += pow(log(costs[i].seconds[run] / mean), 2);
        freedom += (double)costs[i].count - 1;
    }
    return freedom > 0 ? sqrt(squares / freedom) * gsl_cdf_tdist_Pinv(confidence, freedom) : NAN;
}

struct ratio knee_mean(const struct repeats *costs, size_t count, size_t index)
{
    double mean = repeats_mean_s(costs[index]);
    double factor = exp(doubt_of_one_run(costs, count, 0.975) / sqrt((double)costs[index].count));
    return (struct ratio){mean, mean / factor, mean * factor};
}

/* The lowest of several equal means is too low by chance. So the standard is the mean of all values
 * that cannot be told from the best. */
static double plateau(const struct repeats *costs, size_t count, size_t best)
{
    double doubt = doubt_of_one_run(costs, count, 0.95), lowest = repeats_mean_s(costs[best]);
    double sum = 0, values = 0;
    for (size_t i = 0; i < count; i++) {
        double excess = log(repeats_mean_s(costs[i]) / lowest);
        if (i == best || excess < doubt * sqrt(2 / (double)costs[i].count))
            sum += excess, values++;
    }
    return lowest * exp(sum / values);
}

struct knee knee_find(const struct repeats *costs, size_t count)
{
    struct knee knee = {0};
    for (size_t i = 1; i < count; i++)
        if (repeats_mean_s(costs[i]) < repeats_mean_s(costs[knee.best]))
            knee.best = i;
    double standard = plateau(costs, count, knee.best);
    while (repeats_mean_s(costs[knee.smallest]) > (1 + KNEE_TOLERANCE) * standard)
        knee.smallest++;
    double doubt = doubt_of_one_run(costs, count, 0.999);
    knee.is_flat = true;
    for (size_t i = 0; i < knee.smallest; i++)
        if (log(repeats_mean_s(costs[i]) / standard) > doubt * sqrt(2 / (double)costs[i].count))
            knee.is_flat = false;
    return knee;
}
