/* The hardware, through hwloc, as a struct cpu_map. Each function returns a new map that the
 * caller destroys, or NULL. */
#ifndef WEFT_NODE_TOPO_TOPOLOGY_H
#define WEFT_NODE_TOPO_TOPOLOGY_H

#include <stddef.h>

#include "model/affinity/cpu_map.h"

enum topology_scope {
    TOPOLOGY_ALLOWED, /* the CPUs in this process's cpuset */
    TOPOLOGY_WHOLE    /* every online CPU, so that cores have Slurm's numbers */
};

struct cpu_map *topology_read_machine(enum topology_scope scope, struct errmsg *err);

/* From the text of an hwloc XML file. hwloc trusts its input, and may abort on a damaged one: see
 * node/topo/topology_file.h. */
struct cpu_map *topology_read_xml(const char *xml, size_t length, struct errmsg *err);

/* From an hwloc synthetic description, such as "package:2 l3:4 core:3 pu:2". */
struct cpu_map *topology_read_synthetic(const char *description, struct errmsg *err);

#endif
