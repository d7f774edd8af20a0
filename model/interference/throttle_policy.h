/* How far a protected job's partner is throttled by controls other than pausing.
 *
 * Pausing alone can meet a protection target, so these controls only serve to raise the partner's
 * throughput. One step of one control is tried at a time, and kept if the throughput rises. That
 * takes half a second for frequency, and two seconds for cache and bandwidth. Looser steps are
 * tried in the same way, which ends the throttling when the job is ahead of its target.
 */
#ifndef WEFT_MODEL_INTERFERENCE_THROTTLE_POLICY_H
#define WEFT_MODEL_INTERFERENCE_THROTTLE_POLICY_H

#include "model/interference/qos_target.h"

struct throttle_policy {
    double min_share[CONTROL_COUNT]; /* the lowest setting of each; 1 if the node lacks it */
    double watermark_share;

    /* The rest are private to throttle_policy.c. */
    int level[CONTROL_COUNT];
    struct move {
        int backoff, last_backoff; /* in frames */
    } moves[CONTROL_COUNT][2];
    long changes_seen;
    struct {
        enum control control; /* CONTROL_PAUSE if none is being tried */
        bool tighter;
        int frames_left;
        double throughput_before;
        struct slowdown_filter filter_before;
    } experiment;
};

/* A policy that does not throttle yet. */
struct throttle_policy throttle_policy_make(const double min_share[CONTROL_COUNT]);

/* Call it after each frame. Returns whether any share has changed. */
bool throttle_policy_step(struct throttle_policy *policy, struct qos_target *qos);

/* Kelp's rule, for the bandwidth of the job's busiest memory domain: above the high watermark the
 * partner's share is halved, and below the low one it grows by a step. Returns whether it has
 * changed. */
bool throttle_policy_check_watermarks(struct throttle_policy *policy, const struct qos_target *qos,
                                      double bandwidth, double low, double high);

/* The partner's share of its frequency, cache or bandwidth; for CONTROL_PAUSE, of its time. */
double throttle_policy_share(const struct throttle_policy *policy, enum control control);

/* The partner's speed while it runs, in the worst case. */
double throttle_policy_speed(const struct throttle_policy *policy);

#endif
