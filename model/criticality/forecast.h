/* Predicts whether a rank is critical, using only that rank's own measurements.
 *
 * There are two logistic models. One predicts from history when a phase starts. The other also
 * uses an early sample of the phase's counters, and overrides the first. For each phase, call
 *
 *     forecast_begin       when it starts, and again if the preceding wait continues
 *     forecast_refine      if there is an early sample
 *     forecaster_remember  once its wait is known
 *     forecaster_learn     once its imbalance is known, which may be some phases later
 */
#ifndef WEFT_MODEL_CRITICALITY_FORECAST_H
#define WEFT_MODEL_CRITICALITY_FORECAST_H

#include <stdbool.h>

#include "model/criticality/label.h"

/* A stored model names its features, so one whose meaning changes needs a new name. */
enum feature_id {
    FEATURE_BIAS,
    FEATURE_LAST_PHASE,
    FEATURE_LAST_HERE,
    FEATURE_SECOND_LAST_HERE,
    FEATURE_USUAL_HERE,
    FEATURE_WAIT_SHARE_HERE,
    FEATURE_TURN_DUE,
    FEATURE_COMPUTE_TREND,
    HISTORY_FEATURES,
    FEATURE_FAULTS = HISTORY_FEATURES,
    FEATURE_OFF_CPU,
    FEATURE_PREEMPTIONS,
    FEATURE_BLOCKS,
    FEATURE_INSTRUCTION_RATE,
    FEATURE_MISS_RATE,
    FEATURE_KERNEL_TIME,
    FEATURE_COUNT
};

const char *feature_name(int feature);
/* The feature's weight before any training. */
double feature_prior_weight(int feature);

struct weights {
    double history[HISTORY_FEATURES];
    double early_sample[FEATURE_COUNT];
};

/* The number of call sites with a history. In a program with more, some histories are evicted. */
#define SITE_SLOTS 256

struct forecast {
    enum verdict verdict;
    enum verdict first_verdict; /* from history alone */
    bool refined;
    int slot; /* the site's, below SITE_SLOTS */
    uint64_t site;
    int64_t early_sample_ns; /* when to take the early sample; 0 for never */
    double features[FEATURE_COUNT];
};

struct forecaster;

/* `trained` may be NULL. Returns NULL if memory runs out. No other function allocates. */
struct forecaster *forecaster_create(const struct thresholds *thresholds,
                                     const struct weights *trained);
void forecaster_destroy(struct forecaster *forecaster);

/* `before` is the phase that has just ended, and has not been remembered yet; or NULL. */
void forecast_begin(struct forecast *forecast, struct forecaster *forecaster, uint64_t site,
                    const struct phase *before);
void forecast_refine(struct forecast *forecast, const struct forecaster *forecaster,
                     const struct early_sample *early_sample);

void forecaster_remember(struct forecaster *forecaster, const struct phase *phase);
void forecaster_learn(struct forecaster *forecaster, const struct forecast *forecast,
                      const struct phase *phase, enum verdict label);

#endif
