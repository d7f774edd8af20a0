/* Lanes: the two halves of a node that striped jobs take.
 *
 * A node is cut into units, which are its usable cores or, to isolate jobs, whole NUMA nodes or
 * cache domains. In topological order, the units go to lane 0 and lane 1 in turn. Every package,
 * NUMA node and cache is a run in that order, so the lanes differ by at most one unit in each.
 *
 * The rule needs no more than the order of the cores. That is why the controller, which knows
 * only sockets and core numbers, and the node, which knows the hardware, agree on it.
 */
#ifndef WEFT_MODEL_AFFINITY_LANES_H
#define WEFT_MODEL_AFFINITY_LANES_H

#include "model/affinity/cpu_map.h"

#define LANE_COUNT 2

/* The lane of the unit that comes `position`th, from 0, among a node's usable units. */
int lane_of_unit(int position);

/* How many of `units` usable units `lane` has. */
int lane_width(int units, int lane);

/* Chooses the unit for lanes on `usable`: cores or, to isolate, NUMA nodes if there are several
 * and else caches. Returns -1 if there is nothing to isolate. */
int lane_choose_unit(const struct cpu_map *usable, bool isolate, enum level *unit,
                     struct errmsg *err);

/* A new layout of one lane of `usable`. NULL if that lane would be empty. */
struct cpu_map *lane_extract(const struct cpu_map *usable, enum level unit, int lane,
                             struct errmsg *err);

/* Whether `held` is one lane of `node` already, as when the controller allocated it: it is less
 * than the node, and has no two neighbouring units. */
bool lane_is_held(const struct cpu_map *node, const struct cpu_map *held, enum level unit);

#endif
