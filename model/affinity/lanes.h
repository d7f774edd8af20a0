/* Lanes: the two halves of a node that striped jobs run on.
 *
 * A node is divided into units: its usable cores or, with --isolate, whole NUMA nodes or cache
 * domains. In topological order, the units go alternately to lane 0 and lane 1. Every package,
 * NUMA node and cache is contiguous in that order, so within each the lanes differ by at most
 * one unit.
 *
 * The rule depends only on the order of the cores. So the controller, which knows only sockets
 * and core numbers, computes the same lanes as the node.
 */
#ifndef WEFT_MODEL_AFFINITY_LANES_H
#define WEFT_MODEL_AFFINITY_LANES_H

#include "model/affinity/cpu_map.h"

#define LANE_COUNT 2

/* The lane of the unit at `position`, from 0, among a node's usable units. */
int lane_of_unit(int position);

/* How many of `units` usable units `lane` has. */
int lane_width(int units, int lane);

/* Chooses the unit for lanes on `usable`: cores or, to isolate, NUMA nodes if there are several
 * and else caches. Returns -1 if there is nothing to isolate. */
int lane_choose_unit(const struct cpu_map *usable, bool isolate, enum level *unit,
                     struct errmsg *err);

/* A new map of one lane of `usable`. NULL if that lane would be empty. */
struct cpu_map *lane_extract(const struct cpu_map *usable, enum level unit, int lane,
                             struct errmsg *err);

/* Whether `held` is already one lane of `node`, as allocated by the controller: it is smaller
 * than the node, and has no two adjacent units. */
bool lane_is_held(const struct cpu_map *node, const struct cpu_map *held, enum level unit);

#endif
