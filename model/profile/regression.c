#include "model/profile/regression.h"

#include <math.h>

#define SAME_INPUT_TOLERANCE 0.02
#define SAME_INPUT_RATE_RATIO 2.0 /* a larger ratio means another input, not a partner */
#define NOISE_PRIOR_RUNS 3.0      /* the weight of the prior noise, in runs */
#define MODEL_DEVIATION 0.02      /* what gain and sensitivity cannot capture */
#define SHUTTER_DEVIATION 0.06    /* shuttering's published mean error is 4% */
#define SELF_DEVIATION 0.08

/* The noise that is assumed until an application's own runs show theirs. */
static const double prior_deviation[BASIS_COUNT] = {
    [BASIS_TIME] = 0.25,
    [BASIS_SAME_WORK] = 0.05,
    [BASIS_INSTRUCTIONS] = 0.05,
    [BASIS_SPEEDUP] = 0.02,
};

/* A run as a point, or the mean of several. */
struct point {
    double lane, pressure, log_rate;
};

/* Runs that may be compared with each other. */
struct group {
    const struct run *first;
    int count, compact, spread;
    struct point mean;
};

struct design {
    struct point points[PROFILE_MAX_RUNS]; /* less their group's mean */
    struct group *group_of[PROFILE_MAX_RUNS];
    struct group groups[PROFILE_MAX_RUNS];
    int group_count;
};

/* The normal equations for (log gain, sensitivity). */
struct equations {
    double gg, gs, ss, g, s;
};

static void observe(struct equations *sums, double by_gain, double by_sensitivity, double value,
                    double weight)
{
    sums->gg += weight * by_gain * by_gain;
    sums->gs += weight * by_gain * by_sensitivity;
    sums->ss += weight * by_sensitivity * by_sensitivity;
    sums->g += weight * by_gain * value;
    sums->s += weight * by_sensitivity * value;
}

static void solve(const struct equations *sums, struct regression *fit)
{
    double determinant = sums->gg * sums->ss - sums->gs * sums->gs;
    double sensitivity = fmax(0, (sums->gg * sums->s - sums->gs * sums->g) / determinant);
    fit->sensitivity = (struct gaussian){sensitivity, sums->gg / determinant};
    fit->log_gain =
        (struct gaussian){(sums->g - sums->gs * sensitivity) / sums->gg, sums->ss / determinant};
}

static bool are_comparable(const struct run *a, const struct run *b)
{
    if (a->basis != b->basis || fabs(a->input - b->input) > SAME_INPUT_TOLERANCE * a->input)
        return false;
    return a->basis == BASIS_SPEEDUP || a->basis == BASIS_INSTRUCTIONS ||
           (a->rate < b->rate * SAME_INPUT_RATE_RATIO && b->rate < a->rate * SAME_INPUT_RATE_RATIO);
}

static struct group *join_group(struct design *design, const struct run *run, struct point point)
{
    struct group *group = design->groups, *end = group + design->group_count;
    while (group < end && !are_comparable(group->first, run))
        group++;
    if (group == end)
        design->groups[design->group_count++] = (struct group){.first = run};
    group->count++;
    group->compact += run->layout == RUN_COMPACT;
    group->spread += run->layout == RUN_LANE && !run->exposure.with[0].partner;
    group->mean.lane += (point.lane - group->mean.lane) / group->count;
    group->mean.pressure += (point.pressure - group->mean.pressure) / group->count;
    group->mean.log_rate += (point.log_rate - group->mean.log_rate) / group->count;
    return group;
}

/* Subtracting each group's mean removes its unknown intercept. Speed-ups have none. */
static void build_design(struct design *design, const struct sample *samples, int count)
{
    design->group_count = 0;
    for (int i = 0; i < count; i++) {
        const struct run *run = samples[i].run;
        design->group_of[i] = NULL;
        if (run->layout == RUN_OTHER || run->rate <= 0)
            continue;
        design->points[i] = (struct point){run->layout == RUN_LANE, samples[i].pressure,
                                           log(run->rate) - samples[i].pair_residual};
        design->group_of[i] = join_group(design, run, design->points[i]);
    }
    for (int i = 0; i < count; i++) {
        const struct group *group = design->group_of[i];
        if (!group || group->first->basis == BASIS_SPEEDUP)
            continue;
        design->points[i].lane -= group->mean.lane;
        design->points[i].pressure -= group->mean.pressure;
        design->points[i].log_rate -= group->mean.log_rate;
        if (group->count == 1)
            design->group_of[i] = NULL;
    }
}

/* The equations from the prior and the shutters' measurements, before rates are compared. */
static struct equations prior_equations(const struct prior *prior, const struct sample *samples,
                                        int count, struct regression *fit)
{
    struct equations sums = {0};
    observe(&sums, 1, 0, prior->log_gain.mean, 1 / prior->log_gain.variance);
    observe(&sums, 0, 1, prior->sensitivity.mean, 1 / prior->sensitivity.variance);
    for (int i = 0; i < count; i++) {
        const struct run *run = samples[i].run;
        if (run->layout != RUN_LANE || samples[i].pressure <= 0 || !(run->lost_share < 1))
            continue;
        observe(&sums, 0, samples[i].pressure, -log1p(-fmax(0, run->lost_share)),
                1 / (SHUTTER_DEVIATION * SHUTTER_DEVIATION));
        fit->compared_pairings = true;
    }
    return sums;
}

/* On compact nodes a job shares each socket with its own ranks, so it runs about as fast beside a
 * partner of its own pressure. That gives a scale to an application that never ran compact. */
static void observe_self(struct equations *sums, const struct prior *prior)
{
    double uncertainty =
        prior->sensitivity.mean * prior->sensitivity.mean * prior->pressure.variance;
    observe(sums, 1, -prior->pressure.mean, 0, 1 / (SELF_DEVIATION * SELF_DEVIATION + uncertainty));
}

/* Sets the residuals, and from them the noise of each basis. */
static void measure_noise(const struct design *design, const struct regression *fit,
                          struct sample *samples, int count, double variances[BASIS_COUNT])
{
    double squares[BASIS_COUNT] = {0}, freedom[BASIS_COUNT] = {0};
    for (int i = 0; i < count; i++) {
        const struct point *point = &design->points[i];
        if (!design->group_of[i])
            continue;
        enum run_basis basis = samples[i].run->basis;
        samples[i].residual = point->log_rate - point->lane * fit->log_gain.mean +
                              point->pressure * fit->sensitivity.mean;
        squares[basis] += samples[i].residual * samples[i].residual;
        freedom[basis] += 1 - 1.0 / design->group_of[i]->count;
    }
    /* The scatter of a trial's speed-ups comes from the partners, and is not noise. */
    for (int basis = 0; basis < BASIS_SPEEDUP; basis++) {
        double first = prior_deviation[basis] * prior_deviation[basis];
        variances[basis] =
            (NOISE_PRIOR_RUNS * first + squares[basis]) / (NOISE_PRIOR_RUNS + freedom[basis]);
    }
}

static void note_comparisons(const struct design *design, struct regression *fit)
{
    for (const struct group *group = design->groups; group < design->groups + design->group_count;
         group++) {
        bool has_baseline = group->compact > 0 || group->first->basis == BASIS_SPEEDUP;
        bool paired = group->count > group->compact + group->spread;
        fit->has_baseline |= has_baseline && group->count > group->compact;
        fit->compared_spread |= has_baseline && group->spread > 0;
        fit->compared_pairings |= paired && (has_baseline || group->count > 1);
    }
}

struct regression regression_fit(const struct prior *prior, struct sample *samples, int count)
{
    struct regression fit = {.log_gain = prior->log_gain, .sensitivity = prior->sensitivity};
    struct design design;
    build_design(&design, samples, count);
    note_comparisons(&design, &fit);
    struct equations first = prior_equations(prior, samples, count, &fit);
    if (fit.compared_pairings && prior->source < SOURCE_IMPORTED)
        observe_self(&first, prior);

    double variances[BASIS_COUNT];
    for (int basis = 0; basis < BASIS_COUNT; basis++)
        variances[basis] = prior_deviation[basis] * prior_deviation[basis];
    for (int round = 0; round < 2; round++) {
        struct equations sums = first;
        for (int i = 0; i < count; i++) {
            const struct point *point = &design.points[i];
            samples[i].weight = samples[i].residual = 0;
            if (!design.group_of[i])
                continue;
            samples[i].weight =
                1 / (variances[samples[i].run->basis] + MODEL_DEVIATION * MODEL_DEVIATION);
            observe(&sums, point->lane, -point->pressure, point->log_rate, samples[i].weight);
        }
        solve(&sums, &fit);
        measure_noise(&design, &fit, samples, count, variances);
    }
    return fit;
}

double regression_speedup(const struct run *run, const struct run *runs, int count)
{
    double sum = 0;
    int compared = 0;
    for (int i = 0; i < count && run->rate > 0; i++) {
        if (runs[i].layout == RUN_COMPACT && runs[i].rate > 0 && are_comparable(&runs[i], run)) {
            sum += log(run->rate / runs[i].rate);
            compared++;
        }
    }
    return compared > 0 ? exp(sum / compared) : NAN;
}
