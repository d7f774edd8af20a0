#include "model/sched/extra_time.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"

/* The worst of 881 published pairings of NAS, SPEC MPI and real applications. A job that is killed
 * loses all its work, so an unknown pair is assumed to be as bad. */
#define UNKNOWN_SPEED (2.0 / 3)
#define KNOWN_CONFIDENCE 0.5 /* above that of any class's prior */
/* The sharing record lags, and covers one node. From this share of the time it stands for all. */
#define MIN_MEASURED_SHARE 0.5

static bool is_known(const struct estimate *estimate)
{
    return estimate->confidence >= KNOWN_CONFIDENCE;
}

double extra_time_cost(const struct profiles *profiles, const struct sched_job *job,
                       const struct sched_job *partner)
{
    struct speedup_estimate estimate = profiles_predict(profiles, &job->app, &partner->app);
    struct traits own = profiles_traits(profiles, &job->app);
    struct traits other = profiles_traits(profiles, &partner->app);
    bool known = estimate.measured ||
                 (is_known(&own.gain) && is_known(&own.sensitivity) && is_known(&other.pressure));
    double speed = known ? estimate.speedup : UNKNOWN_SPEED;
    if (partner->protect_pct > 0)
        speed *= partner->min_share;
    return MAX(0, 1 - speed);
}

static int compare_since(const void *a, const void *b)
{
    const struct partner_cost *first = a, *second = b;
    return (first->since > second->since) - (first->since < second->since);
}

void extra_time_count(struct job_state *state, struct partner_cost *partners, int count, long now)
{
    if (count == 0 || now <= state->counted_at)
        return;
    qsort(partners, (size_t)count, sizeof *partners, compare_since);
    double cost = 0, lost_s = 0;
    for (int i = 0; i < count; i++) {
        long until = i + 1 < count ? MIN(partners[i + 1].since, now) : now;
        long span_s = MAX(0, until - MAX(partners[i].since, state->counted_at));
        cost = MAX(cost, partners[i].cost);
        state->paired_s += span_s;
        lost_s += cost * (double)span_s;
    }
    state->lost_s += lround(lost_s);
    state->counted_at = now;
}

/* The record's speed is relative to an idle lane, where the job runs `gain` times as fast as it
 * does as written. An unknown gain is taken as none. */
static double measured_cost(const struct traits *traits, const struct sharing_usage *usage,
                            double assumed)
{
    double speed = sharing_usage_speed(usage);
    if (!usage->slowdown.known && usage->qos.protected_s <= 0) /* only its pauses are known */
        return MIN(assumed, 1 - speed * UNKNOWN_SPEED);
    return MAX(0, 1 - speed * (is_known(&traits->gain) ? traits->gain.value : 1));
}

long extra_time_due_min(const struct job_state *state, const struct traits *traits,
                        const struct sharing_usage *usage, double max_pct)
{
    if (state->paired_s <= 0)
        return 0;
    double paired_s = (double)state->paired_s, cost = (double)state->lost_s / paired_s;
    if (usage && sharing_usage_has_estimate(usage)) {
        double share = usage->shared_s / paired_s;
        cost +=
            (measured_cost(traits, usage, cost) - cost) * (share >= MIN_MEASURED_SHARE ? 1 : share);
    }
    return howmany(lround(MIN(cost, max_pct / 100) * paired_s), 60);
}

/* Earlier releases moved only the end time. Extra time without a `plain_limit_min` is not in the
 * limit yet. */
static long minutes_in_limit(const struct job_state *state)
{
    return state->plain_limit_min ? state->extension_min : 0;
}

long extra_time_plain_limit_min(const struct job_state *state, long limit_min)
{
    return MAX(limit_min - minutes_in_limit(state), MIN(limit_min, state->plain_limit_min));
}

long extra_time_grant(struct job_state *state, long due_min, long limit_min, long max_limit_min)
{
    long given_min = minutes_in_limit(state);
    long more_min = MIN(due_min - given_min, max_limit_min - limit_min);
    if (given_min + more_min <= state->extension_min)
        return limit_min;
    state->plain_limit_min = extra_time_plain_limit_min(state, limit_min);
    state->extension_min = given_min + more_min;
    return limit_min + more_min;
}
