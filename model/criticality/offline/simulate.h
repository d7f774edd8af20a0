/* Simulates the energy and time of a frequency policy on a recorded run and a model processor.
 *
 * The policies are the same code that runs in a job. A rank that is slowed by more than it
 * waited delays the whole job by the excess, and later slack does not absorb that. Simultaneous
 * delays count once. A waiting core spins, and draws as much power as a computing one.
 */
#ifndef WEFT_MODEL_CRITICALITY_OFFLINE_SIMULATE_H
#define WEFT_MODEL_CRITICALITY_OFFLINE_SIMULATE_H

#include "model/criticality/offline/recording.h"
#include "model/power/dvfs_policy.h"

/* A policy that knows every phase in advance, and is never late. Its number follows enum
 * dvfs_mode. */
#define SIMULATED_ORACLE DVFS_MODE_COUNT

struct simulation {
    struct frequency_range range;
    int64_t request_ns; /* that a rank loses for each request */
    /* Power is static_share + (1 - static_share) * (f / top)^exponent of that at the top. */
    double static_share, exponent;
    double cpu_share; /* see frequency_stretch(); hidden from the policies */
    double budget_pct;
    struct thresholds thresholds;
    const struct weights *trained; /* may be NULL */
};

struct simulated {
    double seconds;
    double energy; /* in seconds of one core at the top frequency */
};

/* Adds the run's time and energy to `sum`. Returns 0, or -1 if memory runs out. */
int simulate_policy(const struct simulation *simulation, const struct recording *run, int policy,
                    struct simulated *sum);

#endif
