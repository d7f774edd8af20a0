/* The hardware's controls over a job's partner: frequency, cache ways and memory bandwidth.
 * Failures go to the agent's log, and leave that control out. */
#ifndef WEFT_SPANK_AGENT_BRAKES_H
#define WEFT_SPANK_AGENT_BRAKES_H

#include <hwloc.h>

#include "model/restraint.h"
#include "spank/agent/agent.h"

struct brakes_order {
    hwloc_const_bitmap_t ward, partner; /* their CPUs */
    bool may_slow;                      /* the partner does not set its own frequency */
    bool partition;                     /* each keeps to half of any cache that they share */
};

struct brakes;

/* Finds what the node has, and makes the partitions. NULL for want of memory. */
struct brakes *brakes_create(const struct agent *agent, const struct brakes_order *order);
/* Puts everything back. */
void brakes_destroy(struct brakes *brakes);

/* A restraint that holds nothing back, and knows what these brakes can do. */
struct restraint brakes_restraint(const struct brakes *brakes);
void brakes_apply(struct brakes *brakes, const struct restraint *restraint);

/* The MB/s of the ward's busiest memory domain since the last call, or NAN. */
double brakes_bandwidth_mbs(struct brakes *brakes);

#endif
