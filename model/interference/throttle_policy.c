#include "model/interference/throttle_policy.h"

#include <math.h>
#include <string.h>

#include "common/util/array.h"

#define LEVELS 5
#define WATERMARK_STEP 0.1
#define MAX_BACKOFF_FRAMES 1200

/* Cache contents take long to follow a new allocation. */
static const int experiment_frames[CONTROL_COUNT] = {
    [CONTROL_FREQUENCY] = 5, [CONTROL_CACHE] = 20, [CONTROL_BANDWIDTH] = 20};

struct throttle_policy throttle_policy_make(const double min_share[CONTROL_COUNT])
{
    struct throttle_policy policy = {.watermark_share = 1};
    memcpy(policy.min_share, min_share, sizeof policy.min_share);
    return policy;
}

double throttle_policy_share(const struct throttle_policy *policy, enum control control)
{
    bool has_bandwidth = policy->min_share[CONTROL_BANDWIDTH] < 1;
    double share = 1 - (1 - policy->min_share[control]) * policy->level[control] / LEVELS;
    if (control == (has_bandwidth ? CONTROL_BANDWIDTH : CONTROL_PAUSE))
        share = fmin(share, policy->watermark_share);
    return share;
}

double throttle_policy_speed(const struct throttle_policy *policy)
{
    /* A program without any last-level cache is assumed to run at half speed. */
    return throttle_policy_share(policy, CONTROL_FREQUENCY) *
           throttle_policy_share(policy, CONTROL_BANDWIDTH) *
           (1 + throttle_policy_share(policy, CONTROL_CACHE)) / 2;
}

/* The partner's throughput once it is paused enough to meet the target. */
static double partner_throughput(const struct throttle_policy *policy, const struct qos_target *qos)
{
    double allowed = qos_allowed_loss(qos);
    return throttle_policy_speed(policy) * allowed /
           fmax(allowed, slowdown_filter_mean(&qos->filter));
}

static bool try_move(struct throttle_policy *policy, struct qos_target *qos, enum control control,
                     bool tighter)
{
    struct throttle_policy next = *policy;
    next.level[control] += tighter ? 1 : -1;
    bool must_pause = slowdown_filter_mean(&qos->filter) > qos_allowed_loss(qos);
    if (policy->min_share[control] >= 1 || policy->moves[control][tighter].backoff > 0 ||
        next.level[control] < 0 || next.level[control] > LEVELS ||
        (tighter && (!must_pause || throttle_policy_speed(&next) < qos->min_share)))
        return false;
    next.experiment.control = control;
    next.experiment.tighter = tighter;
    next.experiment.frames_left = experiment_frames[control];
    next.experiment.throughput_before = partner_throughput(policy, qos);
    next.experiment.filter_before = qos->filter;
    *policy = next;
    slowdown_filter_reset(&qos->filter);
    return true;
}

static void back_off(struct move *move, enum control control)
{
    move->backoff = move->last_backoff =
        MIN(MAX_BACKOFF_FRAMES, MAX(2 * move->last_backoff, 10 * experiment_frames[control]));
}

/* Returns whether the step was reverted. */
static bool finish_experiment(struct throttle_policy *policy, struct qos_target *qos)
{
    enum control control = policy->experiment.control;
    bool tighter = policy->experiment.tighter;
    policy->experiment.control = CONTROL_PAUSE;
    if (partner_throughput(policy, qos) > policy->experiment.throughput_before) {
        policy->moves[control][tighter].last_backoff = 0;
        back_off(&policy->moves[control][!tighter], control);
        return false;
    }
    back_off(&policy->moves[control][tighter], control);
    policy->level[control] -= tighter ? 1 : -1;
    if (qos->filter.changes == policy->changes_seen)
        qos->filter = policy->experiment.filter_before;
    else
        slowdown_filter_reset(&qos->filter);
    return true;
}

bool throttle_policy_step(struct throttle_policy *policy, struct qos_target *qos)
{
    if (policy->experiment.control != CONTROL_PAUSE)
        return --policy->experiment.frames_left == 0 && finish_experiment(policy, qos);

    /* What failed before the slowdown changed may work now. */
    if (policy->changes_seen != qos->filter.changes)
        memset(policy->moves, 0, sizeof policy->moves);
    policy->changes_seen = qos->filter.changes;

    bool moved = false;
    for (int tighter = 0; tighter <= 1; tighter++) {
        for (enum control control = CONTROL_FREQUENCY; control < CONTROL_COUNT; control++) {
            policy->moves[control][tighter].backoff -= policy->moves[control][tighter].backoff > 0;
            moved = moved || (!slowdown_filter_is_uncertain(&qos->filter) &&
                              try_move(policy, qos, control, tighter));
        }
    }
    return moved;
}

bool throttle_policy_check_watermarks(struct throttle_policy *policy, const struct qos_target *qos,
                                      double bandwidth, double low, double high)
{
    struct throttle_policy unlimited = *policy;
    unlimited.watermark_share = 1;
    unlimited.level[CONTROL_BANDWIDTH] = 0;
    double lowest = fmax(WATERMARK_STEP, qos->min_share / throttle_policy_speed(&unlimited));

    double before = policy->watermark_share;
    double share = before;
    if (bandwidth > high)
        share /= 2;
    else if (bandwidth < low)
        share += WATERMARK_STEP;
    policy->watermark_share = fmin(1, fmax(lowest, share));
    return policy->watermark_share != before;
}
