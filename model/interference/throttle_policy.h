/* How far a protected job's partner is held back by other means than pausing.
 *
 * Pausing alone can keep a promise, so these controls only have to leave the partner more. One
 * step of one control is tried at a time, and kept if it does: frequency within half a second,
 * cache and bandwidth over two. Steps back are tried likewise, which releases the partner when the
 * job is ahead.
 */
#ifndef WEFT_MODEL_INTERFERENCE_THROTTLE_POLICY_H
#define WEFT_MODEL_INTERFERENCE_THROTTLE_POLICY_H

#include "model/interference/qos_target.h"

struct throttle_policy {
    double least[CONTROL_COUNT]; /* the least share that each can leave; 1 if the node lacks it */
    double watermark_share;

    /* The rest are for restraint.c alone. */
    int level[CONTROL_COUNT];
    struct move {
        int rest, last_rest; /* in frames */
    } moves[CONTROL_COUNT][2];
    long changes_seen;
    struct {
        enum control control; /* CONTROL_PAUSE if none is on trial */
        bool tighter;
        int frames_left;
        double worth_before;
        struct slowdown_filter harm_before;
    } trial;
};

/* Nothing held back. */
struct throttle_policy throttle_policy_make(const double least[CONTROL_COUNT]);

/* Call it after each frame. Returns whether any share has changed. */
bool throttle_policy_step(struct throttle_policy *policy, struct qos_target *qos);

/* Kelp's rule, for the bandwidth of the job's busiest memory domain: above the high watermark the
 * partner's share is halved, and below the low one it grows by a step. Returns whether it has
 * changed. */
bool throttle_policy_watch(struct throttle_policy *policy, const struct qos_target *qos,
                           double bandwidth, double low, double high);

/* What the partner is left of its frequency, cache or bandwidth; for CONTROL_PAUSE, of its time. */
double throttle_policy_share(const struct throttle_policy *policy, enum control control);

/* The partner's speed while it runs, taken at its worst. */
double throttle_policy_speed(const struct throttle_policy *policy);

#endif
