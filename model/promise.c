#include "model/promise.h"

#include <math.h>

#include "model/shutter.h"

#define FRAME_S (FRAME_NS / 1e9)
/* The share of the promise that is handed out. The rest is for late wakings. */
#define AIM 0.99
/* Anything shorter measures nothing. */
#define SHORTEST_PAUSE_S 0.015
#define SHORTEST_RUN_S 0.004
#define FORECAST_GAIN 0.02 /* for each frame; Dirigent's 0.2 for each interval */

static double allowed(const struct promise *promise)
{
    return promise->record.percent / 100;
}

static void begin_interval(struct promise *promise, int64_t interval)
{
    struct promise_record *record = &promise->record;
    if (promise->interval_s > FRAME_S * FRAMES_PER_INTERVAL / 2) {
        record->intervals++;
        record->intervals_kept +=
            promise->interval_lost_s <= allowed(promise) * promise->interval_s;
    }
    promise->interval = interval;
    promise->interval_s = promise->interval_lost_s = 0;
    promise->interval_spent_s =
        fmax(0, record->lost_s - AIM * allowed(promise) * record->protected_s);
}

/* How long the promise alone would have the partner paused in the next frame. */
static double pause_needed_s(const struct promise *promise)
{
    double bound = fmax(promise->suspected_harm, harm_bound(&promise->harm));
    double left_s = AIM * allowed(promise) * (promise->interval_s + FRAME_S) -
                    promise->interval_spent_s - promise->unexplained_s * bound;
    if (left_s <= 0)
        return FRAME_S;
    return bound * FRAME_S <= left_s ? 0 : FRAME_S - left_s / bound;
}

struct frame_plan promise_plan(struct promise *promise, int64_t frame, double partner_speed,
                               double most_share)
{
    bool opens_interval = frame / FRAMES_PER_INTERVAL != promise->interval;
    if (opens_interval)
        begin_interval(promise, frame / FRAMES_PER_INTERVAL);

    double pause_s = fmax(pause_needed_s(promise), FRAME_S * (1 - most_share));
    if (pause_s > 0 || opens_interval || promise->unexplained_s > 0 ||
        harm_is_in_doubt(&promise->harm))
        pause_s = fmax(pause_s, SHORTEST_PAUSE_S);
    double least_run_s = fmax(SHORTEST_RUN_S, FRAME_S * promise->min_share / partner_speed);
    int64_t pause_ns = llround(1e9 * fmax(0, fmin(pause_s, FRAME_S - least_run_s)));

    bool starts_paused = pause_ns > FRAME_NS / 2;
    int64_t middle_ns = starts_paused ? FRAME_NS - pause_ns : pause_ns;
    int64_t start_ns = llround(shutter_place(frame) * (double)(FRAME_NS - middle_ns));
    return (struct frame_plan){starts_paused, {start_ns, start_ns + middle_ns, FRAME_NS}};
}

/* Returns for how much time beside the partner the loss can now be told. */
static double learn(struct promise *promise, struct span shared, struct span alone)
{
    double shared_rate = shared.progress / shared.seconds;
    double explained_s = shared.seconds + promise->unexplained_s;
    bool may_wait = promise->unexplained_s == 0;
    promise->unexplained_s = promise->suspected_harm = 0;
    if (alone.seconds > 0 && shared.seconds > 0)
        harm_add(&promise->harm, shared_rate, alone.progress / alone.seconds, allowed(promise));
    else if (may_wait)
        promise->suspected_harm = harm_suspected(&promise->harm, shared_rate, allowed(promise) / 2);
    /* The partner may have turned harmful, or the job may have entered a slower phase. */
    if (promise->suspected_harm > 0)
        promise->unexplained_s = shared.seconds;
    return explained_s - promise->unexplained_s;
}

double promise_book(struct promise *promise, struct span shared, struct span alone)
{
    const struct harm *harm = &promise->harm;
    double explained_s = learn(promise, shared, alone);
    double share = harm->outburst > 0 ? harm->outburst : harm_mean(harm);
    double lost_s = harm->alone > 0 ? explained_s * fmax(-1, fmin(1, share)) : 0;
    promise->interval_spent_s += explained_s * fmax(0, harm_bound(harm));
    promise->interval_lost_s += lost_s;
    promise->interval_s += shared.seconds + alone.seconds;
    promise->record.lost_s += lost_s;
    promise->record.protected_s += shared.seconds + alone.seconds;
    return lost_s;
}

void forecast_add(struct forecast *forecast, double seconds, double lost_s, double done)
{
    if (forecast->done <= 0 || done < forecast->done) {
        *forecast = (struct forecast){.done = done};
        return;
    }
    forecast->work += done - forecast->done;
    forecast->done = done;
    forecast->baseline_s += seconds - lost_s;
    if (lost_s >= seconds)
        return;
    double gain = fmin(1, fmax(FORECAST_GAIN, (seconds - lost_s) / forecast->baseline_s));
    forecast->rate_factor += gain * (seconds / (seconds - lost_s) - forecast->rate_factor);
}

double forecast_remaining_s(const struct forecast *forecast, double total)
{
    if (forecast->work <= 0 || forecast->baseline_s <= 0 || total < forecast->done)
        return NAN;
    return (total - forecast->done) / forecast->work * forecast->baseline_s * forecast->rate_factor;
}
