/* Keeps a job within a share of its speed alone, by rationing the time for which its partner runs.
 *
 * The time of day is cut into frames, and ten frames are an interval. The job may lose its share
 * of each interval; what it does not lose is not saved up, but what it loses beyond is made good.
 * The pauses that keep the promise also measure the job's undisturbed baseline.
 */
#ifndef WEFT_MODEL_INTERFERENCE_QOS_TARGET_H
#define WEFT_MODEL_INTERFERENCE_QOS_TARGET_H

#include <stdint.h>

#include "common/comment/sharing_usage.h"
#include "model/interference/slowdown_filter.h"

#define FRAME_NS 100000000
#define FRAMES_PER_INTERVAL 10

/* A stretch of time, and the job's progress in it; NAN if that is not known. */
struct span {
    double seconds, progress;
};

struct qos_target {
    struct qos_record record;
    double min_share; /* of its speed, that the partner keeps whatever happens */
    struct slowdown_filter filter;

    /* The rest start at zero, and are for promise.c alone. */
    int64_t interval;
    double interval_s, interval_lost_s, interval_spent_s;
    /* Time beside the partner, at a low rate that awaits the next baseline. */
    double unexplained_s, suspected_harm;
};

/* A frame is three parts, of which the middle one is unlike the others. Any may be empty. */
struct frame_plan {
    bool starts_paused;
    int64_t ends_ns[3]; /* from the frame's start */
};

/* Plans frame number `frame` since the epoch, for a partner that runs at `partner_speed` of its
 * own and should run for at most `most_share` of the time. The middle part lies at a place that the
 * number picks, so that nodes pause together and out of step with any application. */
struct frame_plan qos_plan_frame(struct qos_target *qos, int64_t frame, double partner_speed,
                                 double most_share);

/* Books a frame's time with the partner running and paused. Returns what the job lost. */
double qos_account_frame(struct qos_target *qos, struct span shared, struct span alone);

/* Dirigent's predictor of completion, for a job that counts its own work. All zero is empty. */
struct completion_estimate {
    double done, work;  /* the latest count, and how much of it was watched */
    double baseline_s;  /* what that work would have taken undisturbed */
    double rate_factor; /* the moving average of equation 2.1's alpha */
};

void completion_add(struct completion_estimate *completion, double seconds, double lost_s,
                    double done);

/* Equation 2.2: the time from now to the end, or NAN if it cannot be told. */
double completion_remaining_s(const struct completion_estimate *completion, double total);

#endif
