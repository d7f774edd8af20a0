#include "model/interference/qos_target.h"

#include <math.h>

#include "model/interference/shutter.h"

#define FRAME_S (FRAME_NS / 1e9)
/* The share of the promise that is handed out. The rest is for late wakings. */
#define AIM 0.99
/* Anything shorter measures nothing. */
#define SHORTEST_PAUSE_S 0.015
#define SHORTEST_RUN_S 0.004
#define FORECAST_GAIN 0.02 /* for each frame; Dirigent's 0.2 for each interval */

static double allowed(const struct qos_target *qos)
{
    return qos->record.percent / 100;
}

static void begin_interval(struct qos_target *qos, int64_t interval)
{
    struct qos_record *record = &qos->record;
    if (qos->interval_s > FRAME_S * FRAMES_PER_INTERVAL / 2) {
        record->intervals++;
        record->intervals_kept += qos->interval_lost_s <= allowed(qos) * qos->interval_s;
    }
    qos->interval = interval;
    qos->interval_s = qos->interval_lost_s = 0;
    qos->interval_spent_s = fmax(0, record->lost_s - AIM * allowed(qos) * record->protected_s);
}

/* How long the promise alone would have the partner paused in the next frame. */
static double pause_needed_s(const struct qos_target *qos)
{
    double bound = fmax(qos->suspected_harm, slowdown_filter_bound(&qos->filter));
    double left_s = AIM * allowed(qos) * (qos->interval_s + FRAME_S) - qos->interval_spent_s -
                    qos->unexplained_s * bound;
    if (left_s <= 0)
        return FRAME_S;
    return bound * FRAME_S <= left_s ? 0 : FRAME_S - left_s / bound;
}

struct frame_plan qos_plan_frame(struct qos_target *qos, int64_t frame, double partner_speed,
                                 double most_share)
{
    bool opens_interval = frame / FRAMES_PER_INTERVAL != qos->interval;
    if (opens_interval)
        begin_interval(qos, frame / FRAMES_PER_INTERVAL);

    double pause_s = fmax(pause_needed_s(qos), FRAME_S * (1 - most_share));
    if (pause_s > 0 || opens_interval || qos->unexplained_s > 0 ||
        slowdown_filter_is_uncertain(&qos->filter))
        pause_s = fmax(pause_s, SHORTEST_PAUSE_S);
    double least_run_s = fmax(SHORTEST_RUN_S, FRAME_S * qos->min_share / partner_speed);
    int64_t pause_ns = llround(1e9 * fmax(0, fmin(pause_s, FRAME_S - least_run_s)));

    bool starts_paused = pause_ns > FRAME_NS / 2;
    int64_t middle_ns = starts_paused ? FRAME_NS - pause_ns : pause_ns;
    int64_t start_ns = llround(shutter_place(frame) * (double)(FRAME_NS - middle_ns));
    return (struct frame_plan){starts_paused, {start_ns, start_ns + middle_ns, FRAME_NS}};
}

/* Returns for how much time beside the partner the loss can now be told. */
static double learn(struct qos_target *qos, struct span shared, struct span alone)
{
    double shared_rate = shared.progress / shared.seconds;
    double explained_s = shared.seconds + qos->unexplained_s;
    bool may_wait = qos->unexplained_s == 0;
    qos->unexplained_s = qos->suspected_harm = 0;
    if (alone.seconds > 0 && shared.seconds > 0)
        slowdown_filter_add(&qos->filter, shared_rate, alone.progress / alone.seconds,
                            allowed(qos));
    else if (may_wait)
        qos->suspected_harm = slowdown_filter_excess(&qos->filter, shared_rate, allowed(qos) / 2);
    /* The partner may have turned harmful, or the job may have entered a slower phase. */
    if (qos->suspected_harm > 0)
        qos->unexplained_s = shared.seconds;
    return explained_s - qos->unexplained_s;
}

double qos_account_frame(struct qos_target *qos, struct span shared, struct span alone)
{
    const struct slowdown_filter *harm = &qos->filter;
    double explained_s = learn(qos, shared, alone);
    double share = harm->outburst > 0 ? harm->outburst : slowdown_filter_mean(harm);
    double lost_s = harm->alone > 0 ? explained_s * fmax(-1, fmin(1, share)) : 0;
    qos->interval_spent_s += explained_s * fmax(0, slowdown_filter_bound(harm));
    qos->interval_lost_s += lost_s;
    qos->interval_s += shared.seconds + alone.seconds;
    qos->record.lost_s += lost_s;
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
    double gain = fmin(1, fmax(FORECAST_GAIN, (seconds - lost_s) / completion->baseline_s));
    completion->rate_factor += gain * (seconds / (seconds - lost_s) - completion->rate_factor);
}

double completion_remaining_s(const struct completion_estimate *completion, double total)
{
    if (completion->work <= 0 || completion->baseline_s <= 0 || total < completion->done)
        return NAN;
    return (total - completion->done) / completion->work * completion->baseline_s *
           completion->rate_factor;
}
