/* The extra time that a job earns: what its partners have cost it, against its speed as written.
 *
 * What is earned is kept in the job state, up to `counted_at`. The time since then is worked out
 * from the current partners, so the state needs an update only before a partner leaves, and nothing
 * is lost with the controller's memory.
 */
#ifndef WEFT_MODEL_SCHED_EXTRA_TIME_H
#define WEFT_MODEL_SCHED_EXTRA_TIME_H

#include "common/comment/job_state.h"
#include "model/sched/lane_map.h"

/* A current partner. */
struct partner_cost {
    long since; /* the Unix time from which both jobs have run without a break */
    double cost;
};

/* The share of its time, 0 to 1, that the job is assumed to lose beside this partner. */
double extra_time_cost(const struct profiles *profiles, const struct sched_job *job,
                       const struct sched_job *partner);

/* Counts the time up to `now`. Each moment counts for the costliest partner alone. The partners are
 * reordered. */
void extra_time_count(struct job_state *state, struct partner_cost *partners, int count, long now);

/* The whole minutes that the job is due, for at most `max_pct` of its time with a partner. A
 * measurement in `usage`, which may be NULL, replaces the assumed cost. */
long extra_time_due_min(const struct job_state *state, const struct traits *traits,
                        const struct sharing_usage *usage, double max_pct);

/* The time limit `limit_min` without the extra time in it. Anyone may have changed it since. */
long extra_time_plain_limit_min(const struct job_state *state, long limit_min);

/* Raises the extra time towards `due_min`, as far as a limit of `max_limit_min` allows, and returns
 * the new time limit. It never lowers either. */
long extra_time_grant(struct job_state *state, long due_min, long limit_min, long max_limit_min);

#endif
