/* The policy in force: the latest in slurm.conf that had no mistake.
 *
 * Its text is kept beside Slurm's state as well, because from 23.11 `scontrol reconfigure` starts
 * slurmctld anew.
 */
#ifndef WEFT_SELECTOR_SETTINGS_H
#define WEFT_SELECTOR_SETTINGS_H

#include "model/sched/policy.h"

/* All zero before settings_restore(). */
struct settings {
    char *seen;   /* SchedulerParameters at the last look */
    char *good;   /* the same, when they last had no mistake; or NULL */
    bool unsaved; /* `good` is not what the file has */
};

/* Reads the file. */
void settings_restore(struct settings *settings);

/* If SchedulerParameters have changed, sets the policy and logs any mistake. */
void settings_follow(struct settings *settings, struct policy *policy);

/* Writes the file, so the caller holds no lock. */
void settings_save(const char *good);

void settings_clear(struct settings *settings);

#endif
