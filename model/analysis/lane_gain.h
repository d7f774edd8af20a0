/* What jobs gained on lanes, judged by the same application's compact runs of the same input. */
#ifndef WEFT_MODEL_ANALYSIS_LANE_GAIN_H
#define WEFT_MODEL_ANALYSIS_LANE_GAIN_H

#include <stdint.h>

#include "model/analysis/job_sums.h"
#include "model/profile/run.h"

/* A job that completed. There may be millions. */
struct timed_run {
    uint64_t application;  /* the same for one user's one job name at one size */
    struct job_sums *sums; /* to which its gain is added; NULL for a compact run */
    const void *job;       /* for the caller; NULL if its slowdown is not wanted */
    float input, rate;     /* as in struct run */
    float cpus, elapsed_s;
    enum run_basis basis;
};

/* For qsort(): by application first. */
int timed_run_compare(const void *a, const void *b);

typedef void slowed_run_visitor(const struct timed_run *run, struct interval slowdown,
                                void *context);

/* Adds the gain of each run on lanes to its sums and to `total`, and visits those with a `job` that
 * were clearly slower than compact runs. Reorders the runs. */
void lane_gain_add(struct timed_run *runs, size_t count, struct job_sums *total,
                   slowed_run_visitor *visit, void *context);

#endif
