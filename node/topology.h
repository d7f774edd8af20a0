/* The hardware, through hwloc, as a struct layout. Each function returns a new layout that the
 * caller destroys, or NULL. */
#ifndef WEFT_NODE_TOPOLOGY_H
#define WEFT_NODE_TOPOLOGY_H

#include <stddef.h>

#include "common/layout.h"

enum topology_scope {
    TOPOLOGY_ALLOWED, /* the CPUs in this process's cpuset */
    TOPOLOGY_WHOLE    /* every online CPU, so that cores have Slurm's numbers */
};

struct layout *topology_read_machine(enum topology_scope scope, struct error *err);

/* From the text of an hwloc XML file. hwloc trusts its input, and may abort on a damaged one: see
 * node/topology_file.h. */
struct layout *topology_read_xml(const char *xml, size_t length, struct error *err);

/* From an hwloc synthetic description, such as "package:2 l3:4 core:3 pu:2". */
struct layout *topology_read_synthetic(const char *description, struct error *err);

#endif
