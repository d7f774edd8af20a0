/* The policy in force: the latest in slurm.conf that had no mistake.
 *
 * Its text is kept beside Slurm's state as well, because from 23.11 `scontrol reconfigure` starts
 * slurmctld anew.
 */
#ifndef WEFT_SELECTOR_CTLD_POLICY_FILE_H
#define WEFT_SELECTOR_CTLD_POLICY_FILE_H

#include "model/sched/policy.h"

/* All zero before settings_restore(). */
struct policy_file {
    char *seen;   /* SchedulerParameters at the last look */
    char *good;   /* the same, when they last had no mistake; or NULL */
    bool unsaved; /* `good` is not what the file has */
};

/* Reads the file. */
void policy_file_load(struct policy_file *file);

/* If SchedulerParameters have changed, sets the policy and logs any mistake. */
void policy_file_update(struct policy_file *file, struct policy *policy);

/* Writes the file, so the caller holds no lock. */
void policy_file_save(const char *good);

void policy_file_clear(struct policy_file *file);

#endif
