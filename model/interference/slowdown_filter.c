#include "model/interference/slowdown_filter.h"

#include <math.h>

#define BASELINE_GAIN 0.2
#define FIRST_DEVIATION 0.05
#define LEAST_DEVIATION 0.002
#define LEAST_VARIANCE_GAIN 0.03

/* In standard deviations. A sample counts for at most FAR, so a change takes three of them. */
#define FAR 3.0
#define DRIFT 1.0
#define CHANGE 5.0
#define BOUND 2.0

/* The margin that the history should buy, as a share of the harm; and its length in samples. */
#define WANTED_MARGIN 0.015
#define YOUNG 5
#define SHORTEST_HISTORY 10
#define LONGEST_HISTORY 600

static double deviation(const struct slowdown_filter *filter)
{
    return fmax(LEAST_DEVIATION, sqrt(filter->variance));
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
               ? fmin(1, fmax(filter->outburst, slowdown_filter_mean(filter) + margin(filter)))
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

static void fade(struct slowdown_filter *filter, double enough)
{
    double mean = slowdown_filter_mean(filter);
    bool precise = margin(filter) < fmax(WANTED_MARGIN * mean, (enough - mean) / 2);
    if (filter->weight < (precise ? SHORTEST_HISTORY : LONGEST_HISTORY))
        return;
    double kept = 1 - (precise ? 2 : 1) / filter->weight;
    filter->weight *= kept;
    filter->shared *= kept;
    filter->alone *= kept;
    filter->squares *= kept;
}

/* Takes a sample's progress below what was expected into Page's cumulative sum test. Returns the
 * part of it that is too far out to count in the estimate: the machine's other work disturbs single
 * samples, and would cost the estimate its precision for as long as they were remembered. */
static double look_for_change(struct slowdown_filter *filter, double shortfall, double alone)
{
    double sigma = deviation(filter);
    double surprise = fmax(-FAR, fmin(FAR, shortfall / sigma));
    double counted = surprise * sigma;
    double gain = fmax(LEAST_VARIANCE_GAIN, 2 / ((double)filter->samples + 2));
    filter->variance += gain * (counted * counted - filter->variance);
    filter->outburst =
        surprise == FAR && alone > 0 ? slowdown_filter_mean(filter) + shortfall / alone : 0;
    filter->rise = fmax(0, filter->rise + surprise - DRIFT);
    filter->fall = fmax(0, filter->fall - surprise - DRIFT);
    if (fmax(filter->rise, filter->fall) <= CHANGE) {
        filter->squares += counted * counted;
        return shortfall - counted;
    }
    filter->changes++;
    slowdown_filter_reset(filter);
    return 0;
}

void slowdown_filter_add(struct slowdown_filter *filter, double shared_rate, double alone_rate,
                         double enough)
{
    filter->latest = alone_rate;
    if (!(shared_rate + alone_rate > 0))
        return;
    if (filter->samples++ == 0) {
        filter->baseline = alone_rate;
        filter->variance = FIRST_DEVIATION * FIRST_DEVIATION;
    }
    /* Scaled by earlier samples where that will do, since a sample's own noise would bias it. */
    double scale = fmax(filter->baseline, (shared_rate + alone_rate) / 3);
    double shared = shared_rate / scale;
    double alone = alone_rate / scale;
    filter->baseline += BASELINE_GAIN * (alone_rate - filter->baseline);
    if (filter->alone > 0) {
        fade(filter, enough);
        shared +=
            look_for_change(filter, (1 - slowdown_filter_mean(filter)) * alone - shared, alone);
    }
    filter->weight++;
    filter->shared += shared;
    filter->alone += alone;
}

bool slowdown_filter_is_uncertain(const struct slowdown_filter *filter)
{
    return filter->weight < YOUNG || fmax(filter->rise, filter->fall) > DRIFT;
}

double slowdown_filter_excess(const struct slowdown_filter *filter, double shared_rate,
                              double tolerance)
{
    double shown = 1 - shared_rate / fmin(filter->baseline, filter->latest);
    return shown > slowdown_filter_mean(filter) + fmax(tolerance, FAR * deviation(filter)) ? shown
                                                                                           : 0;
}
