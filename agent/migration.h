/* Moves the private pages of other processes between NUMA nodes, through libnuma. Mappings that are
 * bound to their nodes are left alone. A set of nodes has NUMA_MAPS_MAX_NODES entries. */
#ifndef WEFT_AGENT_MIGRATION_H
#define WEFT_AGENT_MIGRATION_H

#include "node/proc/processes.h"
#include "node/sysfs/numa_maps.h"

/* The bytes that could be moved from the nodes of the set. This walks the processes' page tables.
 */
int64_t migration_count(const struct process_list *list, const bool *from);

/* Returns how many bytes it moved. */
int64_t migration_move(const struct process_list *list, const bool *from, int to,
                       int64_t most_bytes);

/* Adds the node's size, and what is free of it. */
void migration_add_room(int node, int64_t *size, int64_t *room);

#endif
