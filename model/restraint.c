#include "model/restraint.h"

#include <math.h>
#include <string.h>

#include "common/array.h"

#define LEVELS 5
#define WATERMARK_STEP 0.1
#define LONGEST_REST 1200

/* Caches take long to change hands. */
static const int trial_frames[CONTROL_COUNT] = {
    [CONTROL_FREQUENCY] = 5, [CONTROL_CACHE] = 20, [CONTROL_BANDWIDTH] = 20};

struct restraint restraint_make(const double least[CONTROL_COUNT])
{
    struct restraint restraint = {.watermark_share = 1};
    memcpy(restraint.least, least, sizeof restraint.least);
    return restraint;
}

double restraint_share(const struct restraint *restraint, enum control control)
{
    bool has_bandwidth = restraint->least[CONTROL_BANDWIDTH] < 1;
    double share = 1 - (1 - restraint->least[control]) * restraint->level[control] / LEVELS;
    if (control == (has_bandwidth ? CONTROL_BANDWIDTH : CONTROL_PAUSE))
        share = fmin(share, restraint->watermark_share);
    return share;
}

double restraint_speed(const struct restraint *restraint)
{
    /* A program without any last-level cache is taken to run at half speed. */
    return restraint_share(restraint, CONTROL_FREQUENCY) *
           restraint_share(restraint, CONTROL_BANDWIDTH) *
           (1 + restraint_share(restraint, CONTROL_CACHE)) / 2;
}

/* What the partner gets done, once it is paused enough to keep the promise. */
static double worth(const struct restraint *restraint, const struct promise *promise)
{
    double allowed = promise->record.percent / 100;
    return restraint_speed(restraint) * allowed / fmax(allowed, harm_mean(&promise->harm));
}

static bool try_move(struct restraint *restraint, struct promise *promise, enum control control,
                     bool tighter)
{
    struct restraint next = *restraint;
    next.level[control] += tighter ? 1 : -1;
    bool must_pause = harm_mean(&promise->harm) > promise->record.percent / 100;
    if (restraint->least[control] >= 1 || restraint->moves[control][tighter].rest > 0 ||
        next.level[control] < 0 || next.level[control] > LEVELS ||
        (tighter && (!must_pause || restraint_speed(&next) < promise->min_share)))
        return false;
    next.trial.control = control;
    next.trial.tighter = tighter;
    next.trial.frames_left = trial_frames[control];
    next.trial.worth_before = worth(restraint, promise);
    next.trial.harm_before = promise->harm;
    *restraint = next;
    harm_forget(&promise->harm);
    return true;
}

static void put_off(struct move *move, enum control control)
{
    move->rest = move->last_rest =
        MIN(LONGEST_REST, MAX(2 * move->last_rest, 10 * trial_frames[control]));
}

/* Returns whether the step was taken back. */
static bool judge_trial(struct restraint *restraint, struct promise *promise)
{
    enum control control = restraint->trial.control;
    bool tighter = restraint->trial.tighter;
    restraint->trial.control = CONTROL_PAUSE;
    if (worth(restraint, promise) > restraint->trial.worth_before) {
        restraint->moves[control][tighter].last_rest = 0;
        put_off(&restraint->moves[control][!tighter], control);
        return false;
    }
    put_off(&restraint->moves[control][tighter], control);
    restraint->level[control] -= tighter ? 1 : -1;
    if (promise->harm.changes == restraint->changes_seen)
        promise->harm = restraint->trial.harm_before;
    else
        harm_forget(&promise->harm);
    return true;
}

bool restraint_step(struct restraint *restraint, struct promise *promise)
{
    if (restraint->trial.control != CONTROL_PAUSE)
        return --restraint->trial.frames_left == 0 && judge_trial(restraint, promise);

    /* What failed before the harm changed may work now. */
    if (restraint->changes_seen != promise->harm.changes)
        memset(restraint->moves, 0, sizeof restraint->moves);
    restraint->changes_seen = promise->harm.changes;

    bool moved = false;
    for (int tighter = 0; tighter <= 1; tighter++) {
        for (enum control control = CONTROL_FREQUENCY; control < CONTROL_COUNT; control++) {
            restraint->moves[control][tighter].rest -= restraint->moves[control][tighter].rest > 0;
            moved = moved || (!harm_is_in_doubt(&promise->harm) &&
                              try_move(restraint, promise, control, tighter));
        }
    }
    return moved;
}

bool restraint_watch(struct restraint *restraint, const struct promise *promise, double bandwidth,
                     double low, double high)
{
    struct restraint open = *restraint;
    open.watermark_share = 1;
    open.level[CONTROL_BANDWIDTH] = 0;
    double least = fmax(WATERMARK_STEP, promise->min_share / restraint_speed(&open));

    double before = restraint->watermark_share;
    double share = before;
    if (bandwidth > high)
        share /= 2;
    else if (bandwidth < low)
        share += WATERMARK_STEP;
    restraint->watermark_share = fmin(1, fmax(least, share));
    return restraint->watermark_share != before;
}
