#include "model/analysis/comparison.h"

#include <math.h>

#include <gsl/gsl_cdf.h>

static const double upper_quantile = 0.975;

struct log_mean {
    double value, variance, freedom;
};

/* Errors in run times are multiplicative, so the logarithms are closer to normal. */
static struct log_mean log_mean_of(struct repeats repeats)
{
    double count = (double)repeats.count, sum = 0, squares = 0;
    for (size_t i = 0; i < repeats.count; i++)
        sum += log(repeats.seconds[i]);
    for (size_t i = 0; i < repeats.count; i++)
        squares += pow(log(repeats.seconds[i]) - sum / count, 2);
    return (struct log_mean){count > 0 ? sum / count : NAN,
                             count > 1 ? squares / (count - 1) / count : NAN, count - 1};
}

double repeats_mean_s(struct repeats repeats)
{
    return exp(log_mean_of(repeats).value);
}

struct ratio comparison_speedup(struct repeats baseline, struct repeats other)
{
    struct log_mean a = log_mean_of(baseline), b = log_mean_of(other);
    double variance = a.variance + b.variance, margin = sqrt(variance);
    if (variance > 0) {
        double freedom =
            pow(variance, 2) / (pow(a.variance, 2) / a.freedom + pow(b.variance, 2) / b.freedom);
        margin *= gsl_cdf_tdist_Pinv(upper_quantile, freedom);
    }
    double difference = a.value - b.value;
    return (struct ratio){exp(difference), exp(difference - margin), exp(difference + margin)};
}

enum difference comparison_difference(struct ratio speedup)
{
    if (isnan(speedup.low))
        return DIFFERENCE_UNKNOWN;
    return speedup.low > 1    ? DIFFERENCE_FASTER
           : speedup.high < 1 ? DIFFERENCE_SLOWER
                              : DIFFERENCE_NOISE;
}

struct ratio comparison_stp(const struct ratio *speedups, size_t jobs)
{
    struct ratio mean = {0};
    for (size_t i = 0; i < jobs; i++) {
        mean.value += speedups[i].value / (double)jobs;
        mean.low += speedups[i].low / (double)jobs;
        mean.high += speedups[i].high / (double)jobs;
    }
    return mean;
}

double comparison_see(double stp, double baseline_watts, double watts)
{
    return baseline_watts > 0 && watts > 0 ? stp * baseline_watts / watts : NAN;
}
