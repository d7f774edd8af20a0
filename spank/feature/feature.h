/* The hooks through which a feature of the SPANK plugin takes part in a step. To add a feature,
 * define its struct, declare it below, and add it to the array in spank/plugin.c.
 *
 * No hook returns an error, because under sbatch an error would drain the node. A feature that
 * cannot work reports that with step_notify() or slurm_error(), and disables itself.
 */
#ifndef WEFT_SPANK_FEATURE_FEATURE_H
#define WEFT_SPANK_FEATURE_FEATURE_H

#include "spank/core/step.h"

/* Any hook may be NULL. The step hooks run for every step that uses a Weft option, batch scripts
 * included. "As root" means as SlurmdUser. */
struct feature {
    /* In slurmd, as root. */
    void (*daemon_start)(void);
    void (*daemon_stop)(void);

    /* In slurmstepd, as root, before the tasks are forked and before Slurm applies --cpu-freq. */
    void (*step_start)(const struct step *step);
    /* In slurmstepd, as root, when a task is in its cgroups and has not yet run. */
    void (*task_forked)(const struct step *step, pid_t task);
    /* In the task, as the user, after binding and just before exec. */
    void (*task_start)(const struct step *step, int local_task);
    /* In slurmstepd, as root, when the last task has exited and before srun is told. The
     * controller still accepts updates of the job. */
    void (*tasks_ended)(const struct step *step);
    /* In slurmstepd, as root, when the step is over. Not called if slurmstepd is killed. */
    void (*step_end)(const struct step *step);

    /* In slurmstepd, as root, when any batch script has ended, even one without a Weft option. The
     * controller still accepts updates of the job. */
    void (*script_ended)(uint32_t job_id);
    /* In the epilog, as root, when any job has left the node, however it ended. */
    void (*job_end)(uint32_t job_id);
};

extern const struct feature feature_summary, feature_power, feature_sharing, feature_deadline,
    feature_scavenge, feature_device_locality, feature_post;

#endif
