/* Binding the calling process as one task of a step, just before it runs the user's program. The
 * SPANK plugin and `weft exec` both do it this way. Nothing here needs Slurm or privilege. */
#ifndef WEFT_NODE_TASK_TASK_H
#define WEFT_NODE_TASK_TASK_H

#include "common/job/environment.h"
#include "model/affinity/binding.h"

/* "HOST:LIST", the job's CPUs on the node, set in a script or launcher for `weft exec`. */
#define JOB_CPUS_VARIABLE "WEFT_JOB_CPUS"

struct task {
    const struct environment *env;
    const struct cpu_map *node;
    const struct cpu_map *job;
    const struct cpu_map *step;
    struct job_options options;
    struct task_shape shape;
    const char *slurm_masks; /* SLURM_CPU_BIND_LIST if the tasks are bound to GPUs, or NULL */
    int local_rank;          /* or WHOLE_LANE */
    long rank;
    bool is_script;
    bool prints_notes; /* this task prints the notes that apply to the whole step */
};

/* Binds cores and memory, reads both back, and sets OpenMP's and mpirun's defaults. Notes go
 * to standard error. */
int task_bind(const struct task *task, struct errmsg *err);

/* Prints "weft: ..." on standard error, in one write. */
void task_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
