/* Whether a request that has its shape for lanes can ever start. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_FEASIBILITY_H
#define WEFT_SELECTOR_JOB_SUBMIT_FEASIBILITY_H

#include "model/sched/policy.h"
#include "selector/job_submit/inventory.h"

/* Returns -1, with the cause and the fix, if one of the partitions must not have such a job. */
int feasibility_check_policy(const struct policy *policy, const struct partitions *partitions,
                             const job_desc_msg_t *job, const struct job_state *state,
                             struct errmsg *err);

/* The job's shape with what Slurm adds after job_submit: default memory, and more CPUs for each
 * task because of MaxMemPerCPU or --cpus-per-gpu. */
struct shape feasibility_final_shape(const job_desc_msg_t *job, const part_record_t *partition);

/* The CPUs that MaxMemPerCPU makes a job take on a node for that memory, or 0. */
long feasibility_cpus_for_memory(const part_record_t *partition, long memory_mb);

/* Returns -1, with the cause and the fix, unless the nodes and the limits of some partition allow
 * `shape`. The rest of the request is in `job`. */
int feasibility_check_shape(const struct partitions *partitions, const job_desc_msg_t *job,
                            const struct job_state *state, const struct shape *shape,
                            struct errmsg *err);

#endif
