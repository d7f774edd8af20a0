/* How many jobs of any kind wait for nodes, and how many nodes are idle. The choice of an automatic
 * job's layout, and the cost of idle lanes, depend on these.
 *
 * The waiting jobs are counted at most once a second, unless the job list is short.
 */
#ifndef WEFT_SELECTOR_CTLD_CLUSTER_LOAD_H
#define WEFT_SELECTOR_CTLD_CLUSTER_LOAD_H

#include "model/sched/pairing.h"
#include "selector/ctld/alloc_state.h"

struct partition_queue {
    const void *partition; /* compared, never dereferenced */
    int waiting_jobs;
};

/* All zero is empty. */
struct cluster_load {
    bool in_use; /* an automatic job has been tested, or runs on a lane */
    bool outdated;
    time_t taken;
    int record_count; /* the length of the job list then */

    int partition_count;
    struct partition_queue *partitions;

    /* The first jobs in the queue, and their sizes as written. */
    int head_count;
    uint32_t head_ids[PAIRING_LOOKAHEAD];
    int head_sizes[PAIRING_LOOKAHEAD];
};

/* Counts the waiting jobs if that is due, and returns whether it was. Requires the job lock. */
bool cluster_load_refresh(struct cluster_load *load, struct alloc_state *allocs);

/* The load of the partition in which the job is being tested, without that job. */
struct partition_load cluster_load_of_partition(struct cluster_load *load,
                                                const struct alloc_state *allocs,
                                                const job_record_t *job);

/* Call these after a job has been added to `allocs`, or removed. They scan nothing. */
void cluster_load_job_started(struct cluster_load *load, struct alloc_state *allocs,
                              const job_record_t *job);
void cluster_load_update_lanes(const struct cluster_load *load, struct alloc_state *allocs);

void cluster_load_clear(struct cluster_load *load);

#endif
