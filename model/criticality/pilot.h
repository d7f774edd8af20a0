/* One rank's way through its phases: it predicts each, plans its frequency, labels it in hindsight,
 * scores the prediction and learns. The interposer and the replay of recorded runs both drive it:
 *
 *     pilot_arrive     a computation has ended
 *     pilot_release    a call has returned; once or more
 *     pilot_glimpse    at most once, early in the next computation
 *
 * Times are from any origin. Nothing is allocated after pilot_create().
 */
#ifndef WEFT_MODEL_CRITICALITY_PILOT_H
#define WEFT_MODEL_CRITICALITY_PILOT_H

#include "model/criticality/pace.h"

struct pilot_settings {
    struct thresholds thresholds;
    const struct weights *trained; /* may be NULL */
    int64_t start_ns;
    /* How long a label waits for pilot_add_imbalance(). */
    int64_t label_delay_ns;
    /* Hears of each phase in order, as at full speed, when its label is final. May be NULL. */
    void (*labelled)(const struct phase *phase, const struct forecast *forecast, enum verdict label,
                     void *context);
    void *context;
};

/* What the other ranks have told of the last wait. */
struct hindsight {
    int64_t imbalance_ns;
    int64_t witness_ns; /* see pace_settle() */
};

struct pilot_scores {
    struct score model;
    struct score last_collective; /* of the answer "as in the last phase that had a label" */
};

struct pilot;

/* Returns NULL without memory. */
struct pilot *pilot_create(const struct pilot_settings *settings);
void pilot_destroy(struct pilot *pilot);

/* From now on, phases get plans. The caller keeps `pace`, and carries the plans out. */
void pilot_set_pace(struct pilot *pilot, struct pace *pace);

/* `site` is the call that ends the computation. `last` is about pilot_last(). */
void pilot_arrive(struct pilot *pilot, uint64_t site, int64_t now_ns, struct hindsight last);

/* `wait_ns` is the part of the call that was spent waiting. Returns the whole wait so far, as it
 * would have been at full speed. */
int64_t pilot_release(struct pilot *pilot, int64_t now_ns, int64_t wait_ns);

void pilot_glimpse(struct pilot *pilot, const struct glimpse *glimpse);

/* Changing the frequency has cost the current phase this long. */
void pilot_add_switching(struct pilot *pilot, int64_t lost_ns);

/* A collective that this rank entered at `at_ns` turned out to have this imbalance. */
void pilot_add_imbalance(struct pilot *pilot, int64_t at_ns, int64_t imbalance_ns);

/* Labels what is left. Only pilot_scores() and pilot_destroy() may follow. */
void pilot_finish(struct pilot *pilot, struct hindsight last);

/* The phase being computed, and the last whose computation has ended. The second has a
 * `release_ns` of `start_ns` at first. */
const struct paced_phase *pilot_current(const struct pilot *pilot);
const struct paced_phase *pilot_last(const struct pilot *pilot);

const struct pilot_scores *pilot_scores(const struct pilot *pilot);

#endif
