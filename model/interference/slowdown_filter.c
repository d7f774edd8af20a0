#include "model/interference/slowdown_filter.h"

#include <math.h>

#define BASELINE_GAIN 0.2
#define FIRST_DEVIATION 0.05
#define MIN_DEVIATION 0.002
#define MIN_VARIANCE_GAIN 0.03

/* In standard deviations. A sample counts for at most OUTLIER, so a change takes three of them. */
#define OUTLIER 3.0
#define DRIFT 1.0
#define CHANGE 5.0
#define BOUND 2.0

/* The margin to aim for, as a share of the slowdown; and history lengths, in samples. */
#define TARGET_MARGIN 0.015
#define MIN_SAMPLES 5
#define MIN_HISTORY 10
#define MAX_HISTORY 600

static double deviation(const struct slowdown_filter *filter)
{
    return fmax(MIN_DEVIATION, sqrt(filter->variance));
}

static double margin(const struct slowdown_filter *filter)
{
    return BOUND * fmax(sqrt(filter->squares), sqrt(filter->weight) * deviation(filter)) /
           filter->alone;
}

double slowdown_filter_mean(const struct slowdown_filter *filter)
{
    return filter->alone > 0 ? 1 - filter->shared / filter->alone : 1;
}

double slowdown_filter_bound(const struct slowdown_filter *filter)
{
    return filter->alone > 0
               ? fmin(1, fmax(filter->spike, slowdown_filter_mean(filter) + margin(filter)))
               : 1;
}

void slowdown_filter_reset(struct slowdown_filter *filter)
{
    *filter = (struct slowdown_filter){.baseline = filter->baseline,
                                       .latest = filter->latest,
                                       .variance = filter->variance,
                                       .samples = filter->samples,
                                       .changes = filter->changes};
}

static void decay_history(struct slowdown_filter *filter, double tolerated)
{
    double mean = slowdown_filter_mean(filter);
    bool precise = margin(filter) < fmax(TARGET_MARGIN * mean, (tolerated - mean) / 2);
    if (filter->weight < (precise ? MIN_HISTORY : MAX_HISTORY))
        return;
    double kept = 1 - (precise ? 2 : 1) / filter->weight;
    filter->weight *= kept;
    filter->shared *= kept;
    filter->alone *= kept;
    filter->squares *= kept;
}

/* Adds a sample's shortfall from the expected progress to Page's CUSUM test. Returns the part of
 * the shortfall that is an outlier. Other work on the machine disturbs single samples, which would
 * make the estimate imprecise for as long as they stayed in the history. */
static double detect_change(struct slowdown_filter *filter, double shortfall, double alone)
{
    double sigma = deviation(filter);
    double z_score = fmax(-OUTLIER, fmin(OUTLIER, shortfall / sigma));
    double counted = z_score * sigma;
    double gain = fmax(MIN_VARIANCE_GAIN, 2 / ((double)filter->samples + 2));
    filter->variance += gain * (counted * counted - filter->variance);
    filter->spike =
        z_score == OUTLIER && alone > 0 ? slowdown_filter_mean(filter) + shortfall / alone : 0;
    filter->rise = fmax(0, filter->rise + z_score - DRIFT);
    filter->fall = fmax(0, filter->fall - z_score - DRIFT);
    if (fmax(filter->rise, filter->fall) <= CHANGE) {
        filter->squares += counted * counted;
        return shortfall - counted;
    }
    filter->changes++;
    slowdown_filter_reset(filter);
    return 0;
}

void slowdown_filter_add(struct slowdown_filter *filter, double shared_rate, double alone_rate,
                         double tolerated)
{
    filter->latest = alone_rate;
    if (!(shared_rate + alone_rate > 0))
        return;
    if (filter->samples++ == 0) {
        filter->baseline = alone_rate;
        filter->variance = FIRST_DEVIATION * FIRST_DEVIATION;
    }
    /* Scale by earlier samples where possible, since a sample's own noise would bias it. */
    double scale = fmax(filter->baseline, (shared_rate + alone_rate) / 3);
    double shared = shared_rate / scale;
    double alone = alone_rate / scale;
    filter->baseline += BASELINE_GAIN * (alone_rate - filter->baseline);
    if (filter->alone > 0) {
        decay_history(filter, tolerated);
        shared += detect_change(filter, (1 - slowdown_filter_mean(filter)) * alone - shared, alone);
    }
    filter->weight++;
    filter->shared += shared;
    filter->alone += alone;
}

bool slowdown_filter_is_uncertain(const struct slowdown_filter *filter)
{
    return filter->weight < MIN_SAMPLES || fmax(filter->rise, filter->fall) > DRIFT;
}

double slowdown_filter_excess(const struct slowdown_filter *filter, double shared_rate,
                              double tolerance)
{
    double observed = 1 - shared_rate / fmin(filter->baseline, filter->latest);
    return observed > slowdown_filter_mean(filter) + fmax(tolerance, OUTLIER * deviation(filter))
               ? observed
               : 0;
}
