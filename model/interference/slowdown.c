#include "model/interference/slowdown.h"

#include <math.h>
#include <stdlib.h>

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>

#include "common/util/array.h"

/* How many samples on each side give a sample's level. */
#define NEIGHBOURS 4
/* Two rates differ if the logarithm of their ratio is beyond this many median gaps between
 * `before` and `after` (four standard deviations, for normal noise), and beyond MIN_GAP. */
#define GAP_MEDIANS 6.0
#define MIN_GAP 0.1

static double shared_rate(const struct shutter_sample *sample)
{
    return (sample->before + sample->after) / 2;
}

static double end_gap(const struct shutter_sample *sample)
{
    return fabs(log(sample->before / sample->after));
}

/* The rate alone in the phase of sample `at`, from its neighbours only: a weight that depended on
 * the sample's own noise would bias the result. Beside a phase change it errs upwards. */
static double phase_rate(const struct shutter_sample *samples, size_t count, size_t at)
{
    double rates[2 * NEIGHBOURS];
    size_t found = 0;
    double adjacent = 0;
    for (size_t i = at - MIN(at, NEIGHBOURS); i < MIN(count, at + 1 + NEIGHBOURS); i++) {
        if (i != at)
            rates[found++] = samples[i].during;
        if (i + 1 == at || i == at + 1)
            adjacent = fmax(adjacent, samples[i].during);
    }
    return found ? fmax(adjacent, gsl_stats_median(rates, 1, found)) : 0;
}

/* Weighs each sample by the inverse of its phase's rate, so that a phase counts for the time that
 * it takes, whatever its rate. */
static void weigh_by_phase(const struct shutter_sample *samples, size_t count, double *weights)
{
    double overall = 0;
    for (size_t i = 0; i < count; i++)
        overall += samples[i].during / (double)count;
    for (size_t i = 0; i < count; i++) {
        double rate = phase_rate(samples, count, i);
        weights[i] = overall > 0 ? 1 / (rate > 0 ? rate : overall) : 0;
    }
}

/* Whether the samples whose ends differ by over `limit` show changes of phase, which may be left
 * out. They may instead show brief disturbances, which may not: leaving out those that affect the
 * ends would bias the result. A disturbance of the job affects the middle as well. A burst of the
 * partner lowers either end, and nothing else. `gain` is the typical log(during / shared). */
static bool gaps_are_phase_changes(const struct shutter_sample *samples, size_t count, double limit,
                                   double gain)
{
    size_t gaps = 0;
    size_t odd_middles = 0;
    size_t dips[2] = {0};
    for (const struct shutter_sample *sample = samples; sample < samples + count; sample++) {
        double faster_end = fmax(sample->before, sample->after);
        if (end_gap(sample) <= limit) {
            odd_middles += fabs(log(sample->during / shared_rate(sample)) - gain) > limit;
            continue;
        }
        gaps++;
        if (fabs(log(sample->during / faster_end) - gain) <= limit)
            dips[sample->before < sample->after]++;
    }
    bool job_is_disturbed = 5 * odd_middles >= gaps;
    bool partner_bursts = dips[0] && dips[1] && 8 * (dips[0] + dips[1]) >= 7 * gaps;
    return !job_is_disturbed && !partner_bursts;
}

/* The gap between a sample's ends beyond which it is left out; infinite if none is. */
static double phase_change_limit(const struct shutter_sample *samples, size_t count,
                                 double *scratch)
{
    /* Counts so coarse that a window can be empty give no information on phases. */
    for (size_t i = 0; i < count; i++)
        if (samples[i].before == 0 || samples[i].during == 0 || samples[i].after == 0)
            return INFINITY;

    for (size_t i = 0; i < count; i++)
        scratch[i] = end_gap(&samples[i]);
    double limit = fmax(MIN_GAP, GAP_MEDIANS * gsl_stats_median(scratch, 1, count));
    for (size_t i = 0; i < count; i++)
        scratch[i] = log(samples[i].during / shared_rate(&samples[i]));
    double gain = gsl_stats_median(scratch, 1, count);
    return gaps_are_phase_changes(samples, count, limit, gain) ? limit : INFINITY;
}

/* The ratio of weighted sums, over the samples that have a weight. The variance comes from the
 * differences between successive residuals, since shutters cover a run evenly: a slowdown that
 * changes from phase to phase is part of the answer, and not an error in it. */
static struct slowdown ratio_of_sums(const struct shutter_sample *samples, const double *weights,
                                     size_t count)
{
    long used = 0;
    double shared = 0;
    double alone = 0;
    for (size_t i = 0; i < count; i++) {
        used += weights[i] > 0;
        shared += weights[i] * shared_rate(&samples[i]);
        alone += weights[i] * samples[i].during;
    }
    if (used < SLOWDOWN_MIN_SAMPLES || alone == 0 || shared == 0)
        return (struct slowdown){.samples = used};

    double speed = shared / alone;
    double squares = 0;
    double previous = NAN;
    for (size_t i = 0; i < count; i++) {
        if (weights[i] == 0)
            continue;
        double residual = weights[i] * (shared_rate(&samples[i]) - speed * samples[i].during);
        if (!isnan(previous))
            squares += (residual - previous) * (residual - previous);
        previous = residual;
    }
    double steps = (double)used - 1;
    double standard_error = sqrt((double)used * squares / (2 * steps)) / alone;
    double freedom = 2 * steps * steps / (3 * steps - 1);
    double margin = gsl_cdf_tdist_Pinv((1 + SLOWDOWN_CONFIDENCE) / 2, freedom) * standard_error;
    return (struct slowdown){
        .known = true,
        .samples = used,
        .degradation = 1 - speed,
        .low = 1 - speed - margin,
        .high = fmin(1, 1 - speed + margin),
    };
}

static double *allocate_weights(size_t count, struct errmsg *err)
{
    double *weights = calloc(MAX(count, 1), sizeof *weights);
    if (!weights)
        error_format(err, "cannot estimate from %zu samples: out of memory", count);
    return weights;
}

int slowdown_estimate(const struct shutter_sample *samples, size_t count, struct slowdown *result,
                      struct errmsg *err)
{
    *result = (struct slowdown){0};
    if (count == 0)
        return 0;
    double *weights = allocate_weights(count, err);
    if (!weights)
        return -1;
    double limit = phase_change_limit(samples, count, weights);
    weigh_by_phase(samples, count, weights);
    for (size_t i = 0; i < count; i++)
        if (end_gap(&samples[i]) > limit)
            weights[i] = 0;
    *result = ratio_of_sums(samples, weights, count);
    free(weights);
    return 0;
}

int slowdown_estimate_published(const struct shutter_sample *samples, size_t count, double delta,
                                struct slowdown *result, struct errmsg *err)
{
    double *weights = allocate_weights(count, err);
    if (!weights)
        return -1;
    for (size_t i = 0; i < count; i++)
        weights[i] = fabs(samples[i].before - samples[i].after) < delta &&
                     fmax(samples[i].before, samples[i].after) < samples[i].during;
    *result = ratio_of_sums(samples, weights, count);
    free(weights);
    return 0;
}

struct slowdown slowdown_pool(const struct slowdown *a, const struct slowdown *b)
{
    if (!a->known || !b->known)
        return a->known ? *a : *b;
    long samples = a->samples + b->samples;
    double a_share = (double)a->samples / (double)samples;
    double b_share = 1 - a_share;
    double degradation = a_share * a->degradation + b_share * b->degradation;
    double margin = hypot(a_share * (a->degradation - a->low), b_share * (b->degradation - b->low));
    return (struct slowdown){
        .known = true,
        .samples = samples,
        .degradation = degradation,
        .low = degradation - margin,
        .high = fmin(1, degradation + margin),
    };
}
