#include "model/interference/throttle_policy.h"

#include <math.h>
#include <string.h>

#include "common/util/array.h"

#define LEVELS 5
#define WATERMARK_STEP 0.1
#define LONGEST_REST 1200

/* Caches take long to change hands. */
static const int trial_frames[CONTROL_COUNT] = {
    [CONTROL_FREQUENCY] = 5, [CONTROL_CACHE] = 20, [CONTROL_BANDWIDTH] = 20};

struct throttle_policy throttle_policy_make(const double least[CONTROL_COUNT])
{
    struct throttle_policy policy = {.watermark_share = 1};
    memcpy(policy.least, least, sizeof policy.least);
    return policy;
}

double throttle_policy_share(const struct throttle_policy *policy, enum control control)
{
    bool has_bandwidth = policy->least[CONTROL_BANDWIDTH] < 1;
    double share = 1 - (1 - policy->least[control]) * policy->level[control] / LEVELS;
    if (control == (has_bandwidth ? CONTROL_BANDWIDTH : CONTROL_PAUSE))
        share = fmin(share, policy->watermark_share);
    return share;
}

double throttle_policy_speed(const struct throttle_policy *policy)
{
    /* A program without any last-level cache is taken to run at half speed. */
    return throttle_policy_share(policy, CONTROL_FREQUENCY) *
           throttle_policy_share(policy, CONTROL_BANDWIDTH) *
           (1 + throttle_policy_share(policy, CONTROL_CACHE)) / 2;
}

/* What the partner gets done, once it is paused enough to keep the promise. */
static double worth(const struct throttle_policy *policy, const struct qos_target *qos)
{
    double allowed = qos->record.percent / 100;
    return throttle_policy_speed(policy) * allowed /
           fmax(allowed, slowdown_filter_mean(&qos->filter));
}

static bool try_move(struct throttle_policy *policy, struct qos_target *qos, enum control control,
                     bool tighter)
{
    struct throttle_policy next = *policy;
    next.level[control] += tighter ? 1 : -1;
    bool must_pause = slowdown_filter_mean(&qos->filter) > qos->record.percent / 100;
    if (policy->least[control] >= 1 || policy->moves[control][tighter].rest > 0 ||
        next.level[control] < 0 || next.level[control] > LEVELS ||
        (tighter && (!must_pause || throttle_policy_speed(&next) < qos->min_share)))
        return false;
    next.trial.control = control;
    next.trial.tighter = tighter;
    next.trial.frames_left = trial_frames[control];
    next.trial.worth_before = worth(policy, qos);
    next.trial.harm_before = qos->filter;
    *policy = next;
    slowdown_filter_reset(&qos->filter);
    return true;
}

static void put_off(struct move *move, enum control control)
{
    move->rest = move->last_rest =
        MIN(LONGEST_REST, MAX(2 * move->last_rest, 10 * trial_frames[control]));
}

/* Returns whether the step was taken back. */
static bool judge_trial(struct throttle_policy *policy, struct qos_target *qos)
{
    enum control control = policy->trial.control;
    bool tighter = policy->trial.tighter;
    policy->trial.control = CONTROL_PAUSE;
    if (worth(policy, qos) > policy->trial.worth_before) {
        policy->moves[control][tighter].last_rest = 0;
        put_off(&policy->moves[control][!tighter], control);
        return false;
    }
    put_off(&policy->moves[control][tighter], control);
    policy->level[control] -= tighter ? 1 : -1;
    if (qos->filter.changes == policy->changes_seen)
        qos->filter = policy->trial.harm_before;
    else
        slowdown_filter_reset(&qos->filter);
    return true;
}

bool throttle_policy_step(struct throttle_policy *policy, struct qos_target *qos)
{
    if (policy->trial.control != CONTROL_PAUSE)
        return --policy->trial.frames_left == 0 && judge_trial(policy, qos);

    /* What failed before the harm changed may work now. */
    if (policy->changes_seen != qos->filter.changes)
        memset(policy->moves, 0, sizeof policy->moves);
    policy->changes_seen = qos->filter.changes;

    bool moved = false;
    for (int tighter = 0; tighter <= 1; tighter++) {
        for (enum control control = CONTROL_FREQUENCY; control < CONTROL_COUNT; control++) {
            policy->moves[control][tighter].rest -= policy->moves[control][tighter].rest > 0;
            moved = moved || (!slowdown_filter_is_uncertain(&qos->filter) &&
                              try_move(policy, qos, control, tighter));
        }
    }
    return moved;
}

bool throttle_policy_watch(struct throttle_policy *policy, const struct qos_target *qos,
                           double bandwidth, double low, double high)
{
    struct throttle_policy open = *policy;
    open.watermark_share = 1;
    open.level[CONTROL_BANDWIDTH] = 0;
    double least = fmax(WATERMARK_STEP, qos->min_share / throttle_policy_speed(&open));

    double before = policy->watermark_share;
    double share = before;
    if (bandwidth > high)
        share /= 2;
    else if (bandwidth < low)
        share += WATERMARK_STEP;
    policy->watermark_share = fmin(1, fmax(least, share));
    return policy->watermark_share != before;
}
