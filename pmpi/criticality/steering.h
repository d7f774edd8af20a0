/* How --slack=dvfs gets its plans from the prediction. */
#ifndef WEFT_PMPI_CRITICALITY_STEERING_H
#define WEFT_PMPI_CRITICALITY_STEERING_H

#include "model/power/dvfs_policy.h"

/* Carries out a plan for the phase that began at `start_ns`, on CLOCK_MONOTONIC, in place of all
 * that was asked before. Returns the time that the change has cost. Calls never overlap, but may
 * come on any thread. */
typedef int64_t plan_follower(const struct frequency_plan *plan, int64_t start_ns);

/* For an action's `start`. `follow` is then called after every call that lasted
 * PHASE_SHORTEST_WAIT_NS or followed a phase, and when a glimpse has changed the plan. The budget
 * is the whole job's, and `cost_ns` is filled in here. Returns NULL if this rank makes no
 * predictions. The result lasts as long as the process. */
const struct dvfs_policy *criticality_steer(struct dvfs_settings settings, plan_follower *follow);

#endif
