/* Keeps a job's slowdown within its protection target, by limiting the time that its partner runs.
 *
 * Wall-clock time is divided into frames, and ten frames are an interval. The job may lose the
 * target's share of each interval. Unused allowance expires, and excess loss is made up later. The
 * partner's pauses also measure the job's baseline, its rate without interference.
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
    double min_share; /* of its speed, that the partner always keeps */
    double
        relaxed_loss; /* the share of its speed that the job offers to lose, if above its target */
    struct slowdown_filter filter;

    /* The rest start at zero, and are private to qos_target.c. */
    int64_t interval;
    double forgiven_s; /* of the loss so far, since the job offered it */
    double interval_s, interval_lost_s, interval_spent_s;
    /* Shared time with a low rate, whose cause the next baseline measurement will show. */
    double unexplained_s, suspected_slowdown;
};

/* As a share of the job's speed. */
double qos_allowed_loss(const struct qos_target *qos);

/* A frame has three parts: run, pause, run, or pause, run, pause. Any part may be empty. */
struct frame_plan {
    bool starts_paused;
    int64_t ends_ns[3]; /* from the frame's start */
};

/* Plans frame number `frame` since the epoch, for a partner that runs at `partner_speed` of its
 * full speed, and for at most `max_run_share` of the time. A hash of the number positions the
 * middle part, so that all nodes pause together but not in step with an application's loop. */
struct frame_plan qos_plan_frame(struct qos_target *qos, int64_t frame, double partner_speed,
                                 double max_run_share);

/* Records a frame's spans with the partner running and paused. Returns the seconds lost. */
double qos_record_frame(struct qos_target *qos, struct span shared, struct span alone);

/* Dirigent's predictor of completion, for a job that counts its own work. All zero is empty. */
struct completion_estimate {
    double done, work;  /* the latest count, and how much of it was observed */
    double baseline_s;  /* what that work would have taken undisturbed */
    double rate_factor; /* the moving average of equation 2.1's alpha */
};

void completion_add(struct completion_estimate *completion, double seconds, double lost_s,
                    double done);

/* Equation 2.2: the time from now to the end, or NAN if it is not known. */
double completion_remaining_s(const struct completion_estimate *completion, double total);

#endif
