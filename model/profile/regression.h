/* An application's gain and sensitivity, by Bayesian linear regression on its runs:
 *
 *     log rate = the input's intercept + on a lane * (log gain - sensitivity * pressure) + noise
 *
 * Each input has its own intercept, so a larger input is never mistaken for a worse partner.
 */
#ifndef WEFT_MODEL_PROFILE_REGRESSION_H
#define WEFT_MODEL_PROFILE_REGRESSION_H

#include "model/profile/classes.h"

struct sample {
    const struct run *run;
    double pressure;      /* of its partners, over its whole time */
    double pair_residual; /* the part of the log rate that is specific to those partners */
    /* Results. The weight is 1 / variance, and 0 if no other run compares with this one. */
    double residual, weight;
};

struct regression {
    struct gaussian log_gain, sensitivity;
    bool has_baseline;    /* a run on a lane could be compared with a compact one */
    bool compared_spread; /* a spread run could be compared with a compact one */
    bool compared_pairings;
};

/* There are at most PROFILE_MAX_RUNS samples. */
struct regression regression_fit(const struct prior *prior, struct sample *samples, int count);

/* The speed of `run` relative to the comparable compact runs among `runs`; NAN if there is none. */
double regression_speedup(const struct run *run, const struct run *runs, int count);

#endif
