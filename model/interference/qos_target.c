#include "model/interference/qos_target.h"

#include <math.h>

#include "model/interference/shutter.h"

#define FRAME_S (FRAME_NS / 1e9)
/* The share of the allowed loss that is planned for. The rest covers late wake-ups. */
#define USABLE_SHARE 0.99
/* A shorter part of a frame gives no usable measurement. */
#define MIN_PAUSE_S 0.015
#define MIN_RUN_S 0.004
#define COMPLETION_GAIN 0.02 /* for each frame; Dirigent's 0.2 for each interval */

double qos_allowed_loss(const struct qos_target *qos)
{
    return fmax(qos->record.percent / 100, qos->relaxed_loss);
}

static void begin_interval(struct qos_target *qos, int64_t interval)
{
    struct qos_record *record = &qos->record;
    if (qos->interval_s > FRAME_S * FRAMES_PER_INTERVAL / 2) {
        record->intervals++;
        record->intervals_kept += qos->interval_lost_s <= qos_allowed_loss(qos) * qos->interval_s;
    }
    qos->interval = interval;
    qos->interval_s = qos->interval_lost_s = 0;
    qos->interval_spent_s = fmax(0, record->lost_s - qos->forgiven_s -
                                        USABLE_SHARE * record->percent / 100 * record->protected_s);
}

/* How long the partner must be paused in the next frame to meet the target. */
static double pause_needed_s(const struct qos_target *qos)
{
    double bound = fmax(qos->suspected_slowdown, slowdown_filter_bound(&qos->filter));
    double left_s = USABLE_SHARE * qos_allowed_loss(qos) * (qos->interval_s + FRAME_S) -
                    qos->interval_spent_s - qos->unexplained_s * bound;
    if (left_s <= 0)
        return FRAME_S;
    return bound * FRAME_S <= left_s ? 0 : FRAME_S - left_s / bound;
}

struct frame_plan qos_plan_frame(struct qos_target *qos, int64_t frame, double partner_speed,
                                 double max_run_share)
{
    bool opens_interval = frame / FRAMES_PER_INTERVAL != qos->interval;
    if (opens_interval)
        begin_interval(qos, frame / FRAMES_PER_INTERVAL);

    double pause_s = fmax(pause_needed_s(qos), FRAME_S * (1 - max_run_share));
    if (pause_s > 0 || opens_interval || qos->unexplained_s > 0 ||
        slowdown_filter_is_uncertain(&qos->filter))
        pause_s = fmax(pause_s, MIN_PAUSE_S);
    double min_run_s = fmax(MIN_RUN_S, FRAME_S * qos->min_share / partner_speed);
    int64_t pause_ns = llround(1e9 * fmax(0, fmin(pause_s, FRAME_S - min_run_s)));

    bool starts_paused = pause_ns > FRAME_NS / 2;
    int64_t middle_ns = starts_paused ? FRAME_NS - pause_ns : pause_ns;
    int64_t start_ns = llround(shutter_offset(frame) * (double)(FRAME_NS - middle_ns));
    return (struct frame_plan){starts_paused, {start_ns, start_ns + middle_ns, FRAME_NS}};
}

/* Returns the shared time whose loss can now be estimated. */
static double update_slowdown(struct qos_target *qos, struct span shared, struct span alone)
{
    double shared_rate = shared.progress / shared.seconds;
    double explained_s = shared.seconds + qos->unexplained_s;
    bool may_wait = qos->unexplained_s == 0;
    qos->unexplained_s = qos->suspected_slowdown = 0;
    if (alone.seconds > 0 && shared.seconds > 0)
        slowdown_filter_add(&qos->filter, shared_rate, alone.progress / alone.seconds,
                            qos_allowed_loss(qos));
    else if (may_wait)
        qos->suspected_slowdown =
            slowdown_filter_excess(&qos->filter, shared_rate, qos_allowed_loss(qos) / 2);
    /* Either the partner interferes more, or the job has entered a slower phase. */
    if (qos->suspected_slowdown > 0)
        qos->unexplained_s = shared.seconds;
    return explained_s - qos->unexplained_s;
}

double qos_record_frame(struct qos_target *qos, struct span shared, struct span alone)
{
    const struct slowdown_filter *filter = &qos->filter;
    double explained_s = update_slowdown(qos, shared, alone);
    double share = filter->spike > 0 ? filter->spike : slowdown_filter_mean(filter);
    double lost_s = filter->alone > 0 ? explained_s * fmax(-1, fmin(1, share)) : 0;
    qos->interval_spent_s += explained_s * fmax(0, slowdown_filter_bound(filter));
    qos->interval_lost_s += lost_s;
    qos->interval_s += shared.seconds + alone.seconds;
    qos->record.lost_s += lost_s;
    /* A job that plans by its deadline has already allowed for what it lost. */
    qos->forgiven_s += qos->relaxed_loss > 0 ? lost_s : 0;
    qos->record.protected_s += shared.seconds + alone.seconds;
    return lost_s;
}

void completion_add(struct completion_estimate *completion, double seconds, double lost_s,
                    double done)
{
    if (completion->done <= 0 || done < completion->done) {
        *completion = (struct completion_estimate){.done = done};
        return;
    }
    completion->work += done - completion->done;
    completion->done = done;
    completion->baseline_s += seconds - lost_s;
    if (lost_s >= seconds)
        return;
    double gain = fmin(1, fmax(COMPLETION_GAIN, (seconds - lost_s) / completion->baseline_s));
    completion->rate_factor += gain * (seconds / (seconds - lost_s) - completion->rate_factor);
}

double completion_remaining_s(const struct completion_estimate *completion, double total)
{
    if (completion->work <= 0 || completion->baseline_s <= 0 || total < completion->done)
        return NAN;
    return (total - completion->done) / completion->work * completion->baseline_s *
           completion->rate_factor;
}
