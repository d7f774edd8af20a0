#include "model/harm.h"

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

static double deviation(const struct harm *harm)
{
    return fmax(LEAST_DEVIATION, sqrt(harm->variance));
}

static double margin(const struct harm *harm)
{
    return BOUND * fmax(sqrt(harm->squares), sqrt(harm->weight) * deviation(harm)) / harm->alone;
}

double harm_mean(const struct harm *harm)
{
    return harm->alone > 0 ? 1 - harm->shared / harm->alone : 1;
}

double harm_bound(const struct harm *harm)
{
    return harm->alone > 0 ? fmin(1, fmax(harm->outburst, harm_mean(harm) + margin(harm))) : 1;
}

void harm_forget(struct harm *harm)
{
    *harm = (struct harm){.baseline = harm->baseline,
                          .latest = harm->latest,
                          .variance = harm->variance,
                          .samples = harm->samples,
                          .changes = harm->changes};
}

static void fade(struct harm *harm, double enough)
{
    double mean = harm_mean(harm);
    bool precise = margin(harm) < fmax(WANTED_MARGIN * mean, (enough - mean) / 2);
    if (harm->weight < (precise ? SHORTEST_HISTORY : LONGEST_HISTORY))
        return;
    double kept = 1 - (precise ? 2 : 1) / harm->weight;
    harm->weight *= kept;
    harm->shared *= kept;
    harm->alone *= kept;
    harm->squares *= kept;
}

/* Takes a sample's progress below what was expected into Page's cumulative sum test. Returns the
 * part of it that is too far out to count in the estimate: the machine's other work disturbs single
 * samples, and would cost the estimate its precision for as long as they were remembered. */
static double look_for_change(struct harm *harm, double shortfall, double alone)
{
    double sigma = deviation(harm);
    double surprise = fmax(-FAR, fmin(FAR, shortfall / sigma));
    double counted = surprise * sigma;
    double gain = fmax(LEAST_VARIANCE_GAIN, 2 / ((double)harm->samples + 2));
    harm->variance += gain * (counted * counted - harm->variance);
    harm->outburst = surprise == FAR && alone > 0 ? harm_mean(harm) + shortfall / alone : 0;
    harm->rise = fmax(0, harm->rise + surprise - DRIFT);
    harm->fall = fmax(0, harm->fall - surprise - DRIFT);
    if (fmax(harm->rise, harm->fall) <= CHANGE) {
        harm->squares += counted * counted;
        return shortfall - counted;
    }
    harm->changes++;
    harm_forget(harm);
    return 0;
}

void harm_add(struct harm *harm, double shared_rate, double alone_rate, double enough)
{
    harm->latest = alone_rate;
    if (!(shared_rate + alone_rate > 0))
        return;
    if (harm->samples++ == 0) {
        harm->baseline = alone_rate;
        harm->variance = FIRST_DEVIATION * FIRST_DEVIATION;
    }
    /* Scaled by earlier samples where that will do, since a sample's own noise would bias it. */
    double scale = fmax(harm->baseline, (shared_rate + alone_rate) / 3);
    double shared = shared_rate / scale;
    double alone = alone_rate / scale;
    harm->baseline += BASELINE_GAIN * (alone_rate - harm->baseline);
    if (harm->alone > 0) {
        fade(harm, enough);
        shared += look_for_change(harm, (1 - harm_mean(harm)) * alone - shared, alone);
    }
    harm->weight++;
    harm->shared += shared;
    harm->alone += alone;
}

bool harm_is_in_doubt(const struct harm *harm)
{
    return harm->weight < YOUNG || fmax(harm->rise, harm->fall) > DRIFT;
}

double harm_suspected(const struct harm *harm, double shared_rate, double tolerance)
{
    double shown = 1 - shared_rate / fmin(harm->baseline, harm->latest);
    return shown > harm_mean(harm) + fmax(tolerance, FAR * deviation(harm)) ? shown : 0;
}
