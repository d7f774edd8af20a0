/* Lanes: the two halves of a node that striped jobs take.
 *
 * A node is cut into units, which are its usable cores or, to isolate jobs, whole NUMA nodes or
 * cache domains. In topological order, the units go to lane 0 and lane 1 in turn. Every package,
 * NUMA node and cache is a run in that order, so the lanes differ by at most one unit in each.
 *
 * The rule needs no more than the order of the cores. That is why the controller, which knows
 * only sockets and core numbers, and the node, which knows the hardware, agree on it.
 */
#ifndef WEFT_MODEL_LANES_H
#define WEFT_MODEL_LANES_H

#define LANE_COUNT 2

/* The lane of the unit that comes `position`th, from 0, among a node's usable units. */
int lane_of_unit(int position);

/* How many of `units` usable units `lane` has. */
int lane_width(int units, int lane);

#endif
