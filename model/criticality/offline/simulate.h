/* What a frequency policy would have saved and cost in a recorded run, on an imagined processor.
 *
 * The policies are the very code that runs in a job. A rank that is slowed by more than it waited
 * delays the whole job by the excess, which no later slack takes up; only delays at the same moment
 * count once. A waiting core spins, and draws what a computing one does.
 */
#ifndef WEFT_MODEL_CRITICALITY_OFFLINE_SIMULATE_H
#define WEFT_MODEL_CRITICALITY_OFFLINE_SIMULATE_H

#include "model/criticality/offline/recording.h"
#include "model/power/dvfs_policy.h"

/* Knows every phase beforehand, and is never late. It follows the policies of enum dvfs_mode. */
#define SIMULATED_ORACLE DVFS_MODE_COUNT

struct simulation {
    struct frequency_range range;
    int64_t request_ns; /* that a rank loses for each request */
    /* Power is static_share + (1 - static_share) * (f / top)^exponent of that at the top. */
    double static_share, exponent;
    double cpu_share; /* of all computation; see frequency_stretch(). Policies are not told */
    double budget_pct;
    struct thresholds thresholds;
    const struct weights *trained; /* may be NULL */
};

struct simulated {
    double seconds;
    double energy; /* in seconds of one core at the top frequency */
};

/* Adds the run's figures to `sum`. Returns 0, or -1 without memory. */
int simulate_policy(const struct simulation *simulation, const struct recording *run, int policy,
                    struct simulated *sum);

#endif
