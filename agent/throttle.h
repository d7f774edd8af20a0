/* The hardware's controls over a job's partner: frequency, cache ways and memory bandwidth.
 * Failures go to the agent's log, and leave that control out. */
#ifndef WEFT_AGENT_THROTTLE_H
#define WEFT_AGENT_THROTTLE_H

#include <hwloc.h>

#include "agent/agent.h"
#include "model/interference/throttle_policy.h"

struct throttle_order {
    hwloc_const_bitmap_t ward, partner; /* their CPUs */
    bool may_slow;                      /* the partner does not set its own frequency */
    bool partition;                     /* each keeps to half of any cache that they share */
};

struct throttle;

/* Finds what the node has, and makes the partitions. NULL for want of memory. */
struct throttle *throttle_create(const struct agent *agent, const struct throttle_order *order);
/* Puts everything back. */
void throttle_destroy(struct throttle *throttle);

/* A restraint that holds nothing back, and knows what these brakes can do. */
struct throttle_policy throttle_initial_policy(const struct throttle *throttle);
void throttle_apply(struct throttle *throttle, const struct throttle_policy *policy);

/* The MB/s of the ward's busiest memory domain since the last call, or NAN. */
double throttle_bandwidth_mbs(struct throttle *throttle);

#endif
