/* The partitions and the nodes on which a request can run. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_INVENTORY_H
#define WEFT_SELECTOR_JOB_SUBMIT_INVENTORY_H

#include "selector/compat/compat.h"

#include "model/sched/shape_fit.h"

struct partitions {
    int count;
    part_record_t **list; /* the caller frees it */
};

/* Unknown names are left for Slurm to reject. */
struct partitions partitions_find(const job_desc_msg_t *job, bool is_new_job);

uint16_t partition_select_parameters(const part_record_t *partition);

struct inventory {
    int kind_count;
    struct node_kind *kinds; /* the caller frees them */
    int fewest_sockets;
    bool has_capped_nodes; /* left out, because the partition may not use all their CPUs */
};

/* The nodes of the partitions that the job's features, exclusions, reservation and GPUs allow. */
struct inventory inventory_of(const struct partitions *partitions, const job_desc_msg_t *job,
                              const struct job_state *state);

#endif
