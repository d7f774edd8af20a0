#include "model/criticality/forecast.h"

#include <stdlib.h>

#include "common/util/array.h"
#include "model/criticality/approximate.h"
#include "model/criticality/logistic.h"

#define SAMPLE_FEATURES (FEATURE_COUNT - HISTORY_FEATURES)
#define SITE_PROBES 8
/* With trained weights, the prior's standard deviations are scaled by this. */
#define TRAINED_PRIOR_SCALE 0.25

/* Taking an early sample wakes a thread, which must cost a negligible part of a phase and its
 * wait. */
#define SAMPLE_SHORTEST_CYCLE_NS 5e6
#define SAMPLE_EARLIEST_NS 250e3
#define SAMPLE_LATEST_NS 10e6
/* The sample is taken this far into a short phase. It moves later while predictions are wrong or
 * unsure, because a competing process shows only after it has been scheduled. */
#define SAMPLE_EARLIEST_SHARE 0.2
#define SAMPLE_LATEST_SHARE 0.5
#define SAMPLE_STEP_LATER 0.01
#define SAMPLE_STEP_EARLIER 0.001
/* Sampling stops after this many phases without imbalance, */
#define BALANCED_PHASES 32
/* or after this many in a row that history alone predicted correctly. */
#define PREDICTED_PHASES 256

/* A positive feature value suggests "critical", unless the feature's prior weight is negative. */
static const struct {
    const char *name;
    double weight, spread; /* the prior's mean and standard deviation */
} features[FEATURE_COUNT] = {
    [FEATURE_BIAS] = {"bias", 0, 2},
    [FEATURE_LAST_PHASE] = {"last_phase", 0, 1.5},
    [FEATURE_LAST_HERE] = {"last_here", 1.5, 3},
    [FEATURE_SECOND_LAST_HERE] = {"second_last_here", 0.5, 1.5},
    [FEATURE_USUAL_HERE] = {"usual_here", 2, 2},
    [FEATURE_WAIT_SHARE_HERE] = {"wait_share_here", -1, 2},
    [FEATURE_TURN_DUE] = {"turn_due", 1, 6},
    [FEATURE_COMPUTE_TREND] = {"compute_trend", 0, 2},
    [FEATURE_FAULTS] = {"faults", 3, 4},
    [FEATURE_OFF_CPU] = {"off_cpu", 3, 4},
    [FEATURE_PREEMPTIONS] = {"preemptions", 1, 3},
    [FEATURE_BLOCKS] = {"blocks", 1, 3},
    [FEATURE_INSTRUCTION_RATE] = {"instruction_rate", -1, 4},
    [FEATURE_MISS_RATE] = {"miss_rate", 1, 4},
    [FEATURE_KERNEL_TIME] = {"kernel_time", 1, 2},
};

/* What this rank saw of the phases that follow one call site. */
struct history {
    int phases;
    int last, second_last; /* 1 if it did not wait, -1 if it did, 0 if unknown */
    int streak;            /* phases in a row like the last */
    int earlier_streaks[2];
    double wait_share;
    double compute_trend;
    double usual_compute_ns, short_compute_ns, usual_cycle_ns;
};

struct site {
    uint64_t id;
    bool used;
    struct history history;
    int labels;
    double usual_label;
    double usual_imbalance_ns;
    int samples;
    double mean_values[SAMPLE_FEATURES];
};

struct forecaster {
    struct thresholds thresholds;
    struct logistic from_history, from_sample;
    double sample_share;
    int balanced_phases, predicted_phases;
    struct site sites[SITE_SLOTS];
};

const char *feature_name(int feature)
{
    return features[feature].name;
}

double feature_prior_weight(int feature)
{
    return features[feature].weight;
}

static enum verdict verdict_for(double probability, const struct thresholds *thresholds)
{
    if (probability > thresholds->confidence)
        return VERDICT_CRITICAL;
    return 1 - probability > thresholds->confidence ? VERDICT_NOT_CRITICAL : VERDICT_UNSURE;
}

struct forecaster *forecaster_create(const struct thresholds *thresholds,
                                     const struct weights *trained)
{
    struct forecaster *forecaster = calloc(1, sizeof *forecaster);
    if (!forecaster)
        return NULL;
    double weights[FEATURE_COUNT], spreads[FEATURE_COUNT];
    for (int i = 0; i < FEATURE_COUNT; i++) {
        weights[i] = features[i].weight;
        spreads[i] = features[i].spread;
    }
    double prior_scale = trained ? TRAINED_PRIOR_SCALE : 1;
    forecaster->thresholds = *thresholds;
    forecaster->sample_share = SAMPLE_EARLIEST_SHARE;
    forecaster->balanced_phases = BALANCED_PHASES;
    logistic_init(&forecaster->from_history, HISTORY_FEATURES, trained ? trained->history : weights,
                  spreads, prior_scale);
    logistic_init(&forecaster->from_sample, FEATURE_COUNT,
                  trained ? trained->early_sample : weights, spreads, prior_scale);
    return forecaster;
}

void forecaster_destroy(struct forecaster *forecaster)
{
    free(forecaster);
}

/* Finds the site's slot. A new site replaces the least used of the slots that it may probe. */
static struct site *site_find(struct forecaster *forecaster, uint64_t id)
{
    uint64_t home = id * 0x9e3779b97f4a7c15 >> 32;
    struct site *spare = &forecaster->sites[home % SITE_SLOTS];
    for (unsigned i = 0; i < SITE_PROBES; i++) {
        struct site *site = &forecaster->sites[(home + i) % SITE_SLOTS];
        if (site->used && site->id == id)
            return site;
        if (site->history.phases + site->used < spare->history.phases + spare->used)
            spare = site;
    }
    *spare = (struct site){.id = id, .used = true};
    return spare;
}

/* The mean of the first `memory` values, and a moving average from then on. `count` includes the
 * new value. */
static void average(double *mean, double value, int count, int memory)
{
    *mean += (value - *mean) / MIN(count, memory);
}

static int count_up(int count)
{
    return count < 1000000 ? count + 1 : count;
}

static double clamp(double value, double bound)
{
    return MIN(MAX(value, -bound), bound);
}

static bool saw_wait(const struct site *site, const struct phase *phase,
                     const struct thresholds *thresholds)
{
    double imbalance_ns =
        MAX(site->usual_imbalance_ns, phase_least_imbalance_ns(phase, thresholds));
    return (double)phase->wait_ns >= thresholds->share * imbalance_ns;
}

static void history_add(struct history *history, const struct phase *phase, bool waited)
{
    int now = waited ? -1 : 1;
    if (now != history->last) {
        history->earlier_streaks[history->last > 0] = history->streak;
        history->streak = 0;
    }
    history->streak = count_up(history->streak);
    history->second_last = history->last;
    history->last = now;

    double compute_ns = (double)MAX(phase->compute_ns, 1);
    double cycle_ns = compute_ns + (double)phase->wait_ns;
    history->phases = count_up(history->phases);
    history->wait_share = (double)phase->wait_ns / cycle_ns;
    average(&history->usual_compute_ns, compute_ns, history->phases, 16);
    average(&history->usual_cycle_ns, cycle_ns, history->phases, 16);
    average(&history->short_compute_ns, compute_ns, history->phases,
            compute_ns < history->short_compute_ns ? 2 : 64);
    history->compute_trend = clamp(compute_ns / history->usual_compute_ns - 1, 1);
}

static int64_t sample_time_ns(const struct forecaster *forecaster, const struct history *history)
{
    if (forecaster->balanced_phases >= BALANCED_PHASES ||
        forecaster->predicted_phases >= PREDICTED_PHASES ||
        history->usual_cycle_ns < SAMPLE_SHORTEST_CYCLE_NS)
        return 0;
    double time_ns = forecaster->sample_share * history->short_compute_ns;
    return (int64_t)MIN(MAX(time_ns, SAMPLE_EARLIEST_NS), SAMPLE_LATEST_NS);
}

void forecast_begin(struct forecast *forecast, struct forecaster *forecaster, uint64_t site_id,
                    const struct phase *before)
{
    bool waited =
        before && saw_wait(site_find(forecaster, before->site), before, &forecaster->thresholds);
    struct site *site = site_find(forecaster, site_id);
    struct history history = site->history;
    if (before && before->site == site_id)
        history_add(&history, before, waited);

    bool turn_due = history.streak == history.earlier_streaks[history.last > 0];
    *forecast = (struct forecast){.slot = (int)(site - forecaster->sites),
                                  .site = site_id,
                                  .early_sample_ns = sample_time_ns(forecaster, &history),
                                  .features = {[FEATURE_BIAS] = 1,
                                               [FEATURE_LAST_PHASE] = before ? 1 - 2 * waited : 0,
                                               [FEATURE_LAST_HERE] = history.last,
                                               [FEATURE_SECOND_LAST_HERE] = history.second_last,
                                               [FEATURE_USUAL_HERE] = site->usual_label,
                                               [FEATURE_WAIT_SHARE_HERE] = history.wait_share,
                                               [FEATURE_TURN_DUE] = turn_due ? -history.last : 0,
                                               [FEATURE_COMPUTE_TREND] = history.compute_trend}};
    /* Make no prediction for a new site: the other sites say little about it. */
    if (history.phases > 0)
        forecast->verdict =
            verdict_for(logistic_probability(&forecaster->from_history, forecast->features),
                        &forecaster->thresholds);
    forecast->first_verdict = forecast->verdict;
}

/* Scales each counter so that a typical disturbance changes it by about 1. */
static void scale_sample(const struct early_sample *early_sample, double values[FEATURE_COUNT])
{
    double wall_ns = (double)early_sample->wall_ns, cpu_ns = (double)MAX(early_sample->cpu_ns, 1);
    double instructions = (double)early_sample->instructions;
    values[FEATURE_FAULTS] = approximate_log(1 + (double)early_sample->faults) / 3;
    values[FEATURE_OFF_CPU] = MIN(4 * MAX(1 - cpu_ns / wall_ns, 0), 2);
    values[FEATURE_KERNEL_TIME] = MIN(2 * (double)early_sample->kernel_ns / wall_ns, 1);
    values[FEATURE_PREEMPTIONS] = approximate_log(1 + (double)early_sample->preemptions);
    values[FEATURE_BLOCKS] = approximate_log(1 + (double)early_sample->blocks);
    values[FEATURE_INSTRUCTION_RATE] =
        2 * approximate_log((1 + instructions) / (1 + (double)early_sample->cycles));
    values[FEATURE_MISS_RATE] =
        approximate_log(1 + 1000 * (double)early_sample->cache_misses / (1 + instructions));
}

void forecast_refine(struct forecast *forecast, const struct forecaster *forecaster,
                     const struct early_sample *early_sample)
{
    const struct site *site = &forecaster->sites[forecast->slot];
    if (early_sample->wall_ns <= 0 || site->id != forecast->site || site->samples == 0)
        return;
    /* The feature is the difference from this site's mean. */
    scale_sample(early_sample, forecast->features);
    for (int i = 0; i < SAMPLE_FEATURES; i++) {
        double *feature = &forecast->features[HISTORY_FEATURES + i];
        *feature = clamp(*feature - site->mean_values[i], 3);
    }
    forecast->refined = true;
    forecast->verdict =
        verdict_for(logistic_probability(&forecaster->from_sample, forecast->features),
                    &forecaster->thresholds);
}

void forecaster_remember(struct forecaster *forecaster, const struct phase *phase)
{
    struct site *site = site_find(forecaster, phase->site);
    history_add(&site->history, phase, saw_wait(site, phase, &forecaster->thresholds));
    if (phase->early_sample.wall_ns <= 0)
        return;
    double values[FEATURE_COUNT];
    scale_sample(&phase->early_sample, values);
    site->samples = count_up(site->samples);
    for (int i = 0; i < SAMPLE_FEATURES; i++)
        average(&site->mean_values[i], values[HISTORY_FEATURES + i], site->samples, 64);
}

void forecaster_learn(struct forecaster *forecaster, const struct forecast *forecast,
                      const struct phase *phase, enum verdict label)
{
    forecaster->balanced_phases =
        label == VERDICT_UNSURE ? count_up(forecaster->balanced_phases) : 0;
    if (label == VERDICT_UNSURE)
        return;
    forecaster->predicted_phases =
        label == forecast->first_verdict ? count_up(forecaster->predicted_phases) : 0;
    bool critical = label == VERDICT_CRITICAL;
    logistic_learn(&forecaster->from_history, forecast->features, critical);
    if (forecast->refined) {
        logistic_learn(&forecaster->from_sample, forecast->features, critical);
        double share = forecaster->sample_share +
                       (forecast->verdict == label ? -SAMPLE_STEP_EARLIER : SAMPLE_STEP_LATER);
        forecaster->sample_share = MIN(MAX(share, SAMPLE_EARLIEST_SHARE), SAMPLE_LATEST_SHARE);
    }

    struct site *site = site_find(forecaster, phase->site);
    site->labels = count_up(site->labels);
    /* Count one extra neutral label, so that a single phase does not dominate the mean. */
    average(&site->usual_label, critical ? 1 : -1, site->labels + 1, 32);
    average(&site->usual_imbalance_ns, (double)MAX(phase->imbalance_ns, phase->wait_ns),
            site->labels, 4);
}
