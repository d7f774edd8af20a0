/* The one step that this slurmstepd runs: its options, its CPUs and its environment. */
#ifndef WEFT_SPANK_CORE_STEP_H
#define WEFT_SPANK_CORE_STEP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <hwloc.h>
#include <slurm/spank.h>

#include "common/job/request.h"

/* Only `options` and `is_only_step` are under the user's control; the rest comes from Slurm. */
struct step {
    spank_t spank; /* valid during the current hook */
    struct job_options options;
    uint32_t job_id;
    uint32_t step_id;
    uid_t uid;
    bool is_script;    /* a batch script or interactive shell, rather than tasks started by srun */
    bool is_only_step; /* of a job that srun has made */
    int local_tasks;
    int node_index; /* among the step's nodes, from 0 */
    int node_count;
    hwloc_bitmap_t job_cpus;  /* OS numbers; empty if Slurm's cores do not match the hardware */
    hwloc_bitmap_t step_cpus; /* likewise */
};

/* As root: reads the step's options and allocation. `given` has the options that Slurm delivered.
 * An error is kept for the tasks to report, because returning one here would drain the node. */
void step_open(spank_t spank, const struct request *given);
void step_close(void);

/* The open step, for use in the current hook. NULL if it has an invalid Weft option, or neither an
 * option nor a default for --slack, or if this node is off. */
const struct step *step_current(spank_t spank);

/* In a task, as the user: binds it and prepares its environment. On failure, prints the reason on
 * the task's standard error and exits. */
void step_prepare_task(spank_t spank, int local_task);

/* A variable of the job's environment, or NULL. Valid until the next call. */
const char *step_getenv(const char *name);

/* Sets a variable for the step's tasks or, within a task hook, for that task. */
void step_setenv(const char *name, const char *value);

/* In a task: preloads the interposer, even without --slack. Returns false if the user gave
 * --slack=off, or if the library cannot be read. */
bool step_preload(void);

/* In a task: prints "weft: ..." for the user, once for the whole step. */
void step_notify(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
