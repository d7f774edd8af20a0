/* What one finished job showed: the record from which profiles are learned. */
#ifndef WEFT_MODEL_PROFILE_RUN_H
#define WEFT_MODEL_PROFILE_RUN_H

#include <stdint.h>

#include "common/comment/sharing_usage.h"
#include "common/comment/summary.h"

#define RUN_MAX_PARTNERS 4

typedef uint64_t profile_id; /* see profile_key_id(); never 0 */

/* The partners of a striped job. A job with several partners at once runs at the speed that the
 * worst allows, so each moment counts for that partner alone. For the rest of the job's time, the
 * other lane was idle. */
struct exposure {
    struct {
        profile_id partner; /* 0 ends the list */
        double share;       /* of the job's time */
    } with[RUN_MAX_PARTNERS];
};

enum run_layout {
    RUN_COMPACT, /* on whole nodes */
    RUN_LANE,    /* spread or striped, as `exposure` tells */
    RUN_OTHER    /* it failed or had unknown partners, so its time means nothing */
};

/* What `rate` measures. Runs are compared only if they have the same basis and `input`. */
enum run_basis {
    BASIS_TIME,         /* 1 / run time; a change of input may hide in it */
    BASIS_SAME_WORK,    /* 1 / run time, where `input` tells how much MPI work was done */
    BASIS_INSTRUCTIONS, /* instructions per second outside MPI; hardly depends on the input */
    BASIS_SPEEDUP,      /* against a compact run of the same input, as a trial measures it */
    BASIS_COUNT
};

struct run {
    int64_t ended; /* Unix time */
    enum run_layout layout;
    struct exposure exposure;
    enum run_basis basis;
    double rate; /* 0 if the run was too short to time */
    double input;
    /* The rest are NAN where they were not measured. */
    double lost_share;     /* of its speed beside an idle lane, as shuttering measured it */
    double transfer_share; /* of its time: in MPI, but not waiting for another rank */
    double traffic_gb_s;   /* between a rank and memory, outside MPI */
    double misses_per_ki;  /* in the last-level cache, for a thousand instructions */
};

/* The record of a job that ran for `elapsed_s`. `summary` may be NULL. For RUN_LANE, the caller
 * fills in `exposure` and `lost_share`. */
struct run run_describe(enum run_layout layout, int64_t ended, double elapsed_s,
                        const struct summary *summary);

/* The `lost_share` of a run with this exposure, from the slowdown that its nodes measured. NAN if
 * the run had no partner, or if the slowdown is too uncertain or includes throttling. */
double run_lost_share(const struct exposure *exposure, const struct sharing_usage *usage);

/* The record of a measured speed-up beside `partner`, or beside an idle lane if that is 0. */
struct run run_of_speedup(int64_t ended, profile_id partner, double speedup);

#endif
