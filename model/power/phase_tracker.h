/* Tracks one rank's phases: it predicts each, plans its frequency, labels it afterwards, scores
 * the prediction and learns. The interposer and the replay of recorded runs both call:
 *
 *     phase_tracker_arrive      when a computation has ended
 *     phase_tracker_release     when a call has returned; once or more
 *     phase_tracker_add_sample  at most once, early in the next computation
 *
 * Times may have any origin. Nothing is allocated after phase_tracker_create().
 */
#ifndef WEFT_MODEL_POWER_PHASE_TRACKER_H
#define WEFT_MODEL_POWER_PHASE_TRACKER_H

#include "model/power/dvfs_policy.h"

struct phase_tracker_settings {
    struct thresholds thresholds;
    const struct weights *trained; /* may be NULL */
    int64_t start_ns;
    /* How long a label waits for phase_tracker_add_imbalance(). */
    int64_t label_delay_ns;
    /* Called for each phase in order, with its full-speed times, once its label is final. May be
     * NULL. */
    void (*labelled)(const struct phase *phase, const struct forecast *forecast, enum verdict label,
                     void *context);
    void *context;
};

/* What the other ranks have reported about the last wait. */
struct hindsight {
    int64_t imbalance_ns;
    int64_t reference_wait_ns; /* see dvfs_policy_record() */
};

struct phase_tracker_scores {
    struct score model;
    struct score last_collective; /* of the answer "as in the last phase that had a label" */
};

struct phase_tracker;

/* Returns NULL if memory runs out. */
struct phase_tracker *phase_tracker_create(const struct phase_tracker_settings *settings);
void phase_tracker_destroy(struct phase_tracker *tracker);

/* Enables frequency plans. The caller owns `dvfs`, and applies the plans. */
void phase_tracker_set_dvfs(struct phase_tracker *tracker, struct dvfs_policy *dvfs);

/* `site` is the call that ends the computation. `last` is about phase_tracker_last(). */
void phase_tracker_arrive(struct phase_tracker *tracker, uint64_t site, int64_t now_ns,
                          struct hindsight last);

/* `wait_ns` is the part of the call that was spent waiting. Returns the whole wait so far, as it
 * would have been at full speed. */
int64_t phase_tracker_release(struct phase_tracker *tracker, int64_t now_ns, int64_t wait_ns);

void phase_tracker_add_sample(struct phase_tracker *tracker,
                              const struct early_sample *early_sample);

/* With frequency plans, during a call that began at `since_ns`. The result's times are on that
 * clock. */
struct wait_plan phase_tracker_plan_wait(struct phase_tracker *tracker, int64_t since_ns,
                                         int64_t now_ns);

/* Requesting a frequency has cost the current phase this long. */
void phase_tracker_add_requesting(struct phase_tracker *tracker, int64_t lost_ns);

/* For a simulation, after a release: moves it by this much, and changes no duration. */
void phase_tracker_shift(struct phase_tracker *tracker, int64_t offset_ns);

/* A collective that this rank entered at `at_ns` turned out to have this imbalance. */
void phase_tracker_add_imbalance(struct phase_tracker *tracker, int64_t at_ns,
                                 int64_t imbalance_ns);

/* Labels what is left. Only phase_tracker_scores() and phase_tracker_destroy() may follow. */
void phase_tracker_finish(struct phase_tracker *tracker, struct hindsight last);

/* The phase being computed, and the last whose computation has ended. The second has a
 * `release_ns` of `start_ns` at first. */
const struct planned_phase *phase_tracker_current(const struct phase_tracker *tracker);
const struct planned_phase *phase_tracker_last(const struct phase_tracker *tracker);

const struct phase_tracker_scores *phase_tracker_scores(const struct phase_tracker *tracker);

#endif
