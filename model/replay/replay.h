/* Replay: a trace run through the pairing decisions, on a simulated cluster with EASY backfill.
 * doc/pairing.md states what the simulation assumes. */
#ifndef WEFT_MODEL_REPLAY_REPLAY_H
#define WEFT_MODEL_REPLAY_REPLAY_H

#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"
#include "model/replay/speedups.h"
#include "model/sched/pairing.h"

enum replay_policy {
    REPLAY_COMPACT,
    REPLAY_RANDOM,
    REPLAY_LUA,
    REPLAY_CLASS,
    REPLAY_LEARNED,
    REPLAY_ORACLE,
    REPLAY_POLICY_COUNT
};
/* Indexed by enum replay_policy, and ending with NULL. */
extern const char *const replay_policy_names[];

struct replay_job {
    double submit_s;
    double run_s;   /* on compact nodes; above 0 */
    double limit_s; /* at least run_s */
    int nodes;      /* compact; at most the cluster's */
    int app;        /* its row in the table */
    int cpus;       /* if it needs less than one node; otherwise 0 */
    long line;      /* its line in the trace */
};

struct replay_setup {
    const struct replay_job *jobs; /* in order of submission */
    int job_count;                 /* at least 1 */
    const struct speedups *speedups;
    int nodes;
    int cpus_per_node; /* needed only if some job has `cpus` */
    enum replay_policy policy;
    bool by_default; /* automatic jobs are those of weft_default, and have not asked */
    struct pairing_policy limits;
    double noise; /* the relative error of the rate that a finished job reports */
    /* Backfill runs only at multiples of this, as in Slurm; or at any time if it is 0. */
    double backfill_interval_s;
    uint64_t seed;
};

struct replay_outcome {
    double start_s, end_s;
    bool striped;
};

/* Fills in one outcome for each job. */
int replay_run(const struct replay_setup *setup, struct replay_outcome *outcomes,
               struct errmsg *err);

#define REPLAY_SLOWED_BY 0.05 /* a job this much slower than compact counts as slowed */
#define REPLAY_SHORT_JOB_S 10 /* the bound in bounded slowdown */

struct replay_metrics {
    double makespan_s;
    double mean_turnaround_s;
    double mean_wait_s, max_wait_s;
    double mean_bounded_slowdown;
    double utilisation; /* the share of the cores' time that jobs held */
    double worst_speedup;
    int striped_jobs, slowed_jobs;
};

struct replay_metrics replay_measure(const struct replay_setup *setup,
                                     const struct replay_outcome *outcomes);

/* The work that the jobs ask for, over what the cluster can do while they are being submitted.
 * INFINITY if they are all submitted at once. */
double replay_offered_load(const struct replay_setup *setup);

#endif
