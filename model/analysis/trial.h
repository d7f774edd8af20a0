/* What a trial's runs say about a job: its class, and how to run it. */
#ifndef WEFT_MODEL_ANALYSIS_TRIAL_H
#define WEFT_MODEL_ANALYSIS_TRIAL_H

#include <stdbool.h>

#include "common/job/options.h"
#include "model/analysis/comparison.h"

#define TRIAL_MAX_PARTNERS 2

/* Every speed-up is against the same program on compact nodes. */
struct trial_pairing {
    struct ratio job, partner, stp;
};

struct trial_metrics {
    struct ratio spread;
    struct ratio halved; /* half of the ranks, on a lane of the compact run's nodes */
    struct trial_pairing pairings[TRIAL_MAX_PARTNERS];
    size_t partner_count;
    struct ratio heavy_spread, heavy_striped; /* of the heavy partner; NAN without it */
    enum job_class hint;                      /* from the job's time in MPI */
};

enum trial_layout {
    TRIAL_COMPACT,
    TRIAL_SPREAD,
    TRIAL_STRIPE
};

enum fewer_ranks {
    FEWER_UNTRIED,
    FEWER_FASTER,
    FEWER_SLOWER,
    FEWER_UNCLEAR
};

struct trial_verdict {
    enum trial_layout layout;
    bool is_open;         /* compact for lack of evidence: more runs could change it */
    size_t best_partner;  /* for TRIAL_STRIPE */
    size_t worst_partner; /* for the job's own speed */
    enum fewer_ranks fewer_ranks;
    enum job_class class;
    const char *gain_band; /* "mild", "medium" or "high"; NULL if the job never ran spread */
    double pressure;       /* on a partner, where the heavy one's is 1; may be NAN */
};

struct trial_verdict trial_judge(const struct trial_metrics *metrics);

#endif
