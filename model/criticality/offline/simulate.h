/* Simulates the energy and time of a frequency policy on a recorded run and a model processor.
 *
 * The policies are the same code that runs in a job. A rank that is slowed by more than it
 * waited delays the whole job by the excess, and later slack does not absorb that. Simultaneous
 * delays count once. A waiting core spins, and draws as much power as a computing one. Every change
 * of frequency takes effect after the same latency, which a rank can time in a wait that outlasts
 * it.
 */
#ifndef WEFT_MODEL_CRITICALITY_OFFLINE_SIMULATE_H
#define WEFT_MODEL_CRITICALITY_OFFLINE_SIMULATE_H

#include "model/criticality/offline/recording.h"
#include "model/power/dvfs_policy.h"

/* A policy that knows every phase in advance, and is never late. Its number follows enum
 * dvfs_mode. */
#define SIMULATED_ORACLE DVFS_MODE_COUNT

struct simulation {
    struct frequency_range range; /* with the true latency */
    uint32_t believed_latency_ns;
    int64_t timeout_ns;
    /* The recorded ranks are one node. Each further node repeats them, but computes up to a tenth
     * less in each phase, at random. */
    int nodes;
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

/* The number of ranks in the run. */
size_t simulate_count_ranks(const struct recording *run);

/* Adds the run's time and energy to `sum`. Returns 0, or -1 if memory runs out. */
int simulate_policy(const struct simulation *simulation, const struct recording *recording,
                    int policy, struct simulated *sum);

#endif
