/* Shares of the last-level cache and of memory bandwidth, through the kernel's resctrl file system.
 *
 * Weft creates groups of its own, named weft-N, and gives them CPUs. It changes no other group, so
 * removing its own restores everything. Each is locked by the process that created it. If that
 * process dies, resctrl_recover() removes the group.
 */
#ifndef WEFT_NODE_POWER_RESCTRL_H
#define WEFT_NODE_POWER_RESCTRL_H

#include <stdbool.h>
#include <stdint.h>

#include <hwloc.h>

#include "common/util/error.h"

/* What the machine supports, within the default group's limits. */
struct resctrl_features {
    int ways, min_ways; /* 0 without cache allocation */
    int first_way;
    uint64_t bandwidth, min_bandwidth; /* in the machine's unit; 0 without MBA */
    double full_bytes_per_s;           /* for each cache; 0 if the unit is a percentage */
    bool split_code_and_data;
};

/* All zero if nothing is mounted at `root`. */
struct resctrl_features resctrl_describe(const char *root);

/* Sets `caches` to the kernel's ids of these CPUs' last-level caches. `sysfs` is "/sys", except in
 * tests. */
void resctrl_find_caches(const char *sysfs, hwloc_const_bitmap_t cpus, hwloc_bitmap_t caches);

struct resctrl_group;

/* The group starts with the default group's limits, and `root` must outlive it. Fails if any of the
 * CPUs is in another group, even a monitoring group. */
struct resctrl_group *resctrl_group_create(const char *root, int number, hwloc_const_bitmap_t cpus,
                                           struct errmsg *err);
/* Gives the CPUs back to the default group. */
void resctrl_group_destroy(struct resctrl_group *group);

/* Confines the group, in these caches, to the ways between two shares of the whole. Groups that
 * use the same share as their boundary do not overlap. */
int resctrl_group_set_ways(struct resctrl_group *group, hwloc_const_bitmap_t caches, double from,
                           double to, struct errmsg *err);
int resctrl_group_set_bandwidth(struct resctrl_group *group, hwloc_const_bitmap_t caches,
                                double share, struct errmsg *err);

/* The most bytes that the group has moved through any one of these caches; -1 if not measured. */
int resctrl_group_traffic(const struct resctrl_group *group, hwloc_const_bitmap_t caches,
                          uint64_t *bytes);

/* The bytes that all groups have moved between one cache and memory; -1 if that is not measured.
 * The count falls when a group is removed. */
int resctrl_read_traffic(const char *root, int cache, uint64_t *bytes);

/* Removes the groups whose creator has died, and no others, so it is safe at any time. */
int resctrl_recover(const char *root, struct errmsg *err);

#endif
