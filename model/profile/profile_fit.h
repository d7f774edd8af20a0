/* Fitting one profile to its runs. Only model/profile/profile.c calls this. */
#ifndef WEFT_MODEL_PROFILE_PROFILE_FIT_H
#define WEFT_MODEL_PROFILE_PROFILE_FIT_H

#include "model/profile/classes.h"
#include "model/profile/profile.h"

#define PROFILE_MAX_CORRECTIONS 48
#define PROFILE_MAX_REPORTS 32

/* One application's estimate, from its own runs, of a partner's pressure. */
struct pressure_report {
    profile_id id;
    uint32_t uid;
    float pressure;
    float weight; /* 1 / variance; 0 if the runs say nothing */
};

/* Sets the profile's traits and corrections, taking its partners' pressures from `profiles`.
 * `reports` gets one report for each correction, in the same order. */
void profile_fit(struct profile *profile, const struct profiles *profiles,
                 struct pressure_report reports[PROFILE_MAX_CORRECTIONS]);

/* Records a partner's report, and updates the profile's pressure and class. */
void profile_update_pressure(struct profile *profile, const struct pressure_report *report);

#endif
