/* CPU maps in files: a user's hwloc XML, and a node's cache of its own hardware. Each function
 * returns a new map that the caller destroys, or NULL. */
#ifndef WEFT_NODE_TOPO_TOPOLOGY_FILE_H
#define WEFT_NODE_TOPO_TOPOLOGY_FILE_H

#include "model/affinity/cpu_map.h"

#define TOPOLOGY_MAX_FILE_BYTES (64 << 20)

/* Reads hwloc XML in a child process, so that no file can crash the caller. */
struct cpu_map *topology_file_load(const char *path, struct errmsg *err);

/* The whole machine, as topology_read_machine() gives it. Discovery walks sysfs for every CPU, too
 * slow to repeat for each step, so the result is kept in `directory` until the node reboots or a
 * CPU goes on or off line. Only the caller may have write access to it. NULL means no cache. */
struct cpu_map *topology_file_cached(const char *directory, struct errmsg *err);

#endif
