/* The hardware controls that throttle a protected job's partner: frequency, cache ways and memory
 * bandwidth. A control that fails is logged and not used. */
#ifndef WEFT_AGENT_THROTTLE_H
#define WEFT_AGENT_THROTTLE_H

#include <hwloc.h>

#include "agent/agent.h"
#include "model/interference/throttle_policy.h"

struct throttle_request {
    hwloc_const_bitmap_t protected_cpus, partner_cpus;
    bool may_lower_frequency; /* the partner does not set its own */
    bool partition_cache;     /* each job gets half of any cache that they share */
};

struct throttle;

/* Finds the node's controls, and partitions the caches. NULL if memory runs out. */
struct throttle *throttle_create(const struct agent *agent, const struct throttle_request *request);
/* Restores everything. Accepts NULL. */
void throttle_destroy(struct throttle *throttle);

/* A policy for these controls that does not throttle yet. */
struct throttle_policy throttle_initial_policy(const struct throttle *throttle);
void throttle_apply(struct throttle *throttle, const struct throttle_policy *policy);

/* The MB/s of the protected job's busiest memory domain since the last call, or NAN. */
double throttle_bandwidth_mbs(struct throttle *throttle);

#endif
