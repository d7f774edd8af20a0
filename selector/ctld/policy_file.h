/* The policy in force, which is the last valid one in slurm.conf.
 *
 * Its text is also saved in StateSaveLocation, because from 23.11 `scontrol reconfigure` restarts
 * slurmctld.
 */
#ifndef WEFT_SELECTOR_CTLD_POLICY_FILE_H
#define WEFT_SELECTOR_CTLD_POLICY_FILE_H

#include "model/sched/policy.h"

/* All zero before policy_file_load(). */
struct policy_file {
    char *seen;   /* SchedulerParameters at the last update */
    char *good;   /* the last valid SchedulerParameters, or NULL */
    bool unsaved; /* `good` differs from the file */
};

void policy_file_load(struct policy_file *file);

/* If SchedulerParameters has changed, sets the policy and logs any error. */
void policy_file_update(struct policy_file *file, struct policy *policy);

/* This waits for the disk, so the caller must hold no lock. */
void policy_file_save(const char *good);

void policy_file_clear(struct policy_file *file);

#endif
