/* The limits of a job's QOS and association, as far as they bear on lanes.
 *
 * Slurm checks them against the whole lanes, but only after it has chosen the nodes. It would
 * choose the same ones every time, and the job would never start. So lanes that exceed a limit,
 * even when no other job counts against it, are not offered.
 */
#ifndef WEFT_SELECTOR_CTLD_LANE_LIMITS_H
#define WEFT_SELECTOR_CTLD_LANE_LIMITS_H

#include "selector/compat/compat.h"

/* INFINITE64 means no limit. */
struct lane_limits {
    uint64_t cpus, node_cpus;
    uint64_t memory_mb, node_memory_mb;
};

/* A limit on CPUs that the request exceeds even without lanes is left to Slurm. */
struct lane_limits lane_limits_of(job_record_t *job, uint32_t min_nodes);

#endif
