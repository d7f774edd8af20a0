/* How the SPANK plugin's features (frequency control, summaries, the node agent) take part in a
 * step. A feature defines `const struct feature feature_NAME` and adds NAME to SPANK_FEATURES in
 * its makefile fragment.
 *
 * No hook returns an error: under sbatch, one would drain the node. A feature that cannot work
 * says so with step_tell() or slurm_error(), and turns itself off.
 */
#ifndef WEFT_SPANK_FEATURE_H
#define WEFT_SPANK_FEATURE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <hwloc.h>
#include <slurm/spank.h>

#include "common/job/options.h"
#include "common/util/error.h"

/* One step on this node. Only `options` comes from the job; Slurm vouches for the rest. */
struct step {
    spank_t spank; /* valid during the current hook */
    struct job_options options;
    uint32_t job_id;
    uint32_t step_id;
    uid_t uid;
    bool is_script; /* a batch script or interactive shell, rather than tasks started by srun */
    int local_tasks;
    int node_index; /* among the step's nodes, from 0 */
    int node_count;
    hwloc_bitmap_t job_cpus;  /* OS numbers; empty where Slurm's cores are not the hardware's */
    hwloc_bitmap_t step_cpus; /* likewise */
};

enum setting_result {
    SETTING_BAD = -1,
    SETTING_NOT_MINE,
    SETTING_TAKEN
};

/* Every hook may be NULL. The step hooks run for every step that asked for anything of Weft,
 * batch scripts included. "As root" means as SlurmdUser. */
struct feature {
    /* Offers one `key=value` from plugstack.conf, before any other hook, in slurmd, slurmstepd
     * and the epilog. `value` is "yes" for a bare key, and lives as long as the process. */
    enum setting_result (*configure)(const char *key, const char *value, struct errmsg *err);

    /* In slurmd, as root. */
    void (*daemon_start)(void);
    void (*daemon_stop)(void);

    /* In slurmstepd, as root, before the tasks are forked and before Slurm applies --cpu-freq. */
    void (*step_start)(const struct step *step);
    /* In the forked task, still as root. */
    void (*task_privileged)(const struct step *step, int local_task);
    /* In slurmstepd, as root, when a task has been forked. */
    void (*task_forked)(const struct step *step, int local_task, pid_t pid);
    /* In the task, as the user, after binding and just before exec. */
    void (*task_start)(const struct step *step, int local_task);
    /* In slurmstepd, as root, when the last task has exited and before srun is told. The
     * controller still takes updates of the job. */
    void (*tasks_ended)(const struct step *step);
    /* In slurmstepd, as root, when the step is over. Not called if slurmstepd is killed. */
    void (*step_end)(const struct step *step);

    /* In a process of its own, as root, when any job has left the node, however it ended. */
    void (*job_end)(uint32_t job_id, uid_t uid);
};

/* This node's directory for Weft's state (`state_dir=` in plugstack.conf), made on first use.
 * It belongs to SlurmdUser, and nobody else can write to it. NULL if that cannot be had. */
const char *plugin_state_dir(struct errmsg *err);

/* Where Weft's libraries are installed: the directory above the plugin's own. */
const char *plugin_library_dir(void);

/* A variable of the job's environment, or NULL. Valid until the next call. */
const char *step_getenv(const struct step *step, const char *name);

/* Sets a variable for the step's tasks, or within a task hook for that task. */
void step_setenv(const struct step *step, const char *name, const char *value);

/* Preloads the interposer although no --slack was given. Returns false if the user said
 * --slack=off, or if it cannot be loaded. Call it from task_start. */
bool step_preload(const struct step *step);

/* Shows "weft: ..." to the user, once for the whole step. Call it from task_start. */
void step_tell(const struct step *step, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
