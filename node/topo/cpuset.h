/* Sets of CPUs by OS number, of any width: lists, CPU maps and a process's affinity. A function
 * that returns a set or a map returns a new one, which the caller frees, or NULL. */
#ifndef WEFT_NODE_TOPO_CPUSET_H
#define WEFT_NODE_TOPO_CPUSET_H

#include <sys/types.h>

#include <hwloc.h>

#include "model/affinity/cpu_map.h"

/* Reads a list such as "0-3,8". */
hwloc_bitmap_t cpuset_parse(const char *list, struct errmsg *err);

hwloc_bitmap_t cpuset_of_map(const struct cpu_map *map, struct errmsg *err);

/* The map's CPUs as a list such as "0-3,8", which the caller frees; or NULL. */
char *cpuset_list_map(const struct cpu_map *map, struct errmsg *err);

/* The part of `map` whose OS numbers are in `cpus`. */
struct cpu_map *cpuset_select(const struct cpu_map *map, hwloc_const_bitmap_t cpus,
                              struct errmsg *err);

/* The part of `map` on the cores in a list of Slurm's core numbers. NULL if the list names a
 * core that is not there. */
struct cpu_map *cpuset_select_cores(const struct cpu_map *map, const char *list,
                                    struct errmsg *err);

/* A process's affinity; 0 is the caller. */
hwloc_bitmap_t cpuset_get_affinity(pid_t pid, struct errmsg *err);

/* Binds the caller. The kernel silently drops CPUs outside its cpuset, so read the result back. */
int cpuset_set_affinity(hwloc_const_bitmap_t cpus, struct errmsg *err);

/* Every CPU that the caller could bind to, whatever it is bound to now. */
hwloc_bitmap_t cpuset_get_permitted(struct errmsg *err);

#endif
