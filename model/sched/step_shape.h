/* The shape of a step in a job on lanes.
 *
 * A script is written for the nodes that its job asked for. So a step is first worked out as srun
 * would do on those nodes, and then each of them is replaced by its lanes.
 */
#ifndef WEFT_MODEL_SCHED_STEP_SHAPE_H
#define WEFT_MODEL_SCHED_STEP_SHAPE_H

#include "model/sched/shape.h"

/* What the job would have been allocated without Weft. */
struct written_job {
    long nodes;
    long cpus_per_node;
    long tasks_per_node;     /* 0 if the job gave none */
    long memory_per_node_mb; /* likewise */
    long threads;            /* the CPUs that the job counts on a core */
    long holds_whole_nodes;  /* 1 if the job is spread */
};

/* What it has instead. */
struct job_lanes {
    long nodes;
    long fewest_cpus, most_cpus; /* on one lane */
    long most_memory_mb;         /* 0 if it is not known, or can be raised */
    bool whole_cores; /* Slurm 22.05 gives a task whole cores, if it needs more than one */
};

/* For a job of the shape `written`, whose narrowest node has `node_cpus`. */
struct written_job written_job_of(const struct shape *written, long lane_nodes, long node_cpus,
                                  long threads);

#define WRITTEN_JOB_BYTES 128

void written_job_format(const struct written_job *job, char text[WRITTEN_JOB_BYTES]);
bool written_job_parse(const char *text, struct written_job *job);

/* In a job with no count of tasks, mpirun starts one for every `cpus_per_task` CPUs. Returns how
 * many of them node `index` of `lane_nodes` gets. */
long written_job_slots(const struct written_job *job, long cpus_per_task, long lane_nodes,
                       long index);

/* The CPUs that each task would have had to itself, in a step that names no number of them. */
long written_job_cpu_share(const struct written_job *job, long tasks, long step_lane_nodes);

/* A step as srun reads it. In `shape`, the nodes, tasks per node and memory are set only if the
 * command line gives them. */
struct step_request {
    struct shape shape;
    long job_tasks; /* SLURM_NTASKS, or 0 */
    /* From Slurm 23.02, --nodes with a number of tasks per node overrides `job_tasks`. */
    bool per_node_wins;
};

long step_task_count(const struct step_request *step, const struct written_job *job);

/* The nodes and tasks that give the step its meaning on lanes, and the memory that it then needs on
 * a node, which is 0 if neither it nor the job names one. A step that names more nodes than the job
 * was written for is meant for the lanes already, and keeps its numbers. */
struct shape step_on_lanes(const struct step_request *step, const struct written_job *job,
                           const struct job_lanes *lanes);

/* Returns -1, with the cause, if a step of that shape certainly does not fit. */
int step_check(const struct shape *shape, const struct written_job *job,
               const struct job_lanes *lanes, struct errmsg *err);

#endif
