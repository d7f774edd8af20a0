/* How many jobs of any kind wait for nodes, and how many nodes are idle. The choice of an automatic
 * job's layout, and the cost of idle lanes, depend on these.
 *
 * The waiting jobs are counted at most once a second, unless the job list is short.
 */
#ifndef WEFT_SELECTOR_CTLD_DEMAND_H
#define WEFT_SELECTOR_CTLD_DEMAND_H

#include "model/sched/pairing.h"
#include "selector/ctld/alloc_state.h"

struct partition_demand {
    const void *partition; /* compared, never dereferenced */
    int waiting_jobs;
};

/* All zero is empty. */
struct demand {
    bool in_use; /* an automatic job has been tested, or runs on a lane */
    bool outdated;
    time_t taken;
    int record_count; /* the length of the job list then */

    int partition_count;
    struct partition_demand *partitions;

    /* The first jobs in the queue, and their sizes as written. */
    int head_count;
    uint32_t head_ids[PAIRING_LOOKAHEAD];
    int head_sizes[PAIRING_LOOKAHEAD];
};

/* Counts the waiting jobs if that is due, and returns whether it was. Requires the job lock. */
bool demand_refresh(struct demand *demand, struct alloc_state *allocs);

/* The load of the partition in which the job is being tested, without that job. */
struct partition_load demand_load(struct demand *demand, const struct alloc_state *allocs,
                                  const job_record_t *job);

/* Call these after a job has been added to `allocs`, or removed. They scan nothing. */
void demand_job_started(struct demand *demand, struct alloc_state *allocs, const job_record_t *job);
void demand_update_lanes(const struct demand *demand, struct alloc_state *allocs);

void demand_clear(struct demand *demand);

#endif
