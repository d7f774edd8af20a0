#include "model/criticality/deadline.h"

#include "common/util/array.h"

/* The history counts as this share of a run in the comparison with this one. */
#define HISTORY_WEIGHT 0.2
/* The remaining work may take this much longer than predicted; more, with no history. */
#define MARGIN 1.04
#define FIRST_RUN_MARGIN 3
#define FIRST_RUN_LEAST_DONE 0.05
/* For the agent's delay, and for the program to exit. */
#define RESERVE_S 0.15
#define CLEARLY_LATE 1.05
#define NEARLY_ALL 0.95

/* The part of the segment that lies between two shares of the work. */
static double overlap(int segment, double from, double to)
{
    return MAX(MIN(to * DEADLINE_SEGMENTS, segment + 1) - MAX(from * DEADLINE_SEGMENTS, segment),
               0);
}

static double history_between(const struct deadline_run *run, double from, double to)
{
    double sum_s = 0;
    for (int i = 0; i < DEADLINE_SEGMENTS; i++)
        sum_s += run->history.seconds[i] * overlap(i, from, to);
    return sum_s;
}

void deadline_advance(struct deadline_run *run, double done, double alone_s)
{
    done = MIN(done, 1);
    if (done <= run->done || alone_s < run->alone_s)
        return;
    for (int i = 0; i < DEADLINE_SEGMENTS; i++)
        run->observed.seconds[i] += (alone_s - run->alone_s) * overlap(i, run->done, done) /
                                    ((done - run->done) * DEADLINE_SEGMENTS);
    run->done = done;
    run->alone_s = alone_s;
}

static bool has_history(const struct deadline_run *run)
{
    return history_between(run, 0, 1) > 0;
}

double deadline_remaining_s(const struct deadline_run *run)
{
    if (!has_history(run))
        return run->done < FIRST_RUN_LEAST_DONE ? 0 : run->alone_s * (1 - run->done) / run->done;
    double prior_s = HISTORY_WEIGHT * history_between(run, 0, 1);
    return history_between(run, run->done, 1) * (run->alone_s + prior_s) /
           (history_between(run, 0, run->done) + prior_s);
}

double deadline_allowed_loss(const struct deadline_run *run, double left_s)
{
    double needed_s = deadline_remaining_s(run) * (has_history(run) ? MARGIN : FIRST_RUN_MARGIN);
    left_s -= RESERVE_S;
    return needed_s > 0 && needed_s < left_s ? 1 - needed_s / left_s : 0;
}

bool deadline_is_impossible(const struct deadline_run *run, double left_s)
{
    double remaining_s = deadline_remaining_s(run);
    return remaining_s > 0 && run->alone_s + remaining_s > CLEARLY_LATE * (run->alone_s + left_s);
}

bool deadline_next_history(const struct deadline_run *run, struct segment_times *next)
{
    if (run->done < NEARLY_ALL)
        return false;
    struct deadline_run whole = *run;
    deadline_advance(&whole, 1, run->alone_s / run->done);
    double kept = has_history(run) ? 0.5 : 0;
    for (int i = 0; i < DEADLINE_SEGMENTS; i++)
        next->seconds[i] = kept * run->history.seconds[i] + (1 - kept) * whole.observed.seconds[i];
    return true;
}
