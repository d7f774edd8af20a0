/* The switches above each node, as Slurm's topology plugin names them. A block of topology/block
 * counts as a leaf switch. Without a topology, all nodes are on one leaf.
 */
#ifndef WEFT_SELECTOR_CTLD_SWITCH_MAP_H
#define WEFT_SELECTOR_CTLD_SWITCH_MAP_H

#include "selector/compat/compat.h"

#define SWITCH_LEVELS 3 /* from the leaves up; higher ones are not compared */

/* A cache, which is filled as nodes are asked about. All zero is empty. */
struct switch_map {
    time_t expires;
    int node_count;
    struct node_switches *nodes;
};

/* How many switches of each level a set of nodes is under. */
struct switch_span {
    int switches[SWITCH_LEVELS];
};

void switch_map_clear(struct switch_map *map);

struct switch_span switch_map_span(struct switch_map *map, bitstr_t *nodes);

/* The fewest leaves that have `wanted` of the nodes, or INT_MAX if there are not that many. */
int switch_map_fewest_leaves(struct switch_map *map, bitstr_t *nodes, int wanted);

/* Removes from `nodes` those that share no leaf with `chosen`. */
void switch_map_keep_leaves(struct switch_map *map, bitstr_t *chosen, bitstr_t *nodes);

/* Whether the topology has a switch above the first of the nodes. */
bool switch_map_covers(struct switch_map *map, bitstr_t *nodes);

/* Whether `a` has fewer leaves, or as many and fewer switches above them. */
bool switch_span_is_smaller(struct switch_span a, struct switch_span b);

#endif
