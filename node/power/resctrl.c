#include "node/power/resctrl.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/array.h"
#include "node/sysfs/sysfs.h"

#define GROUP_PREFIX "weft-"
#define MAX_CACHE_ID 4095
/* With the mount option mba_MBps the limit starts at 2^32 - 1, so a share of it is meaningless. */
#define MAX_BANDWIDTH 1000000
#define AMD_UNIT_BYTES_PER_S 125e6
#define AMD_LEAST_UNITS 8
#define SCHEMATA_BYTES 8192

struct resctrl_group {
    const char *root;
    struct resctrl_features features;
    int lock_fd;
    char path[PATH_MAX];
};

/* What the default group may use in every cache. A site may have reserved the rest. */
struct default_limits {
    uint64_t mask;
    uint64_t bandwidth; /* at most 100 on Intel's processors; in eighths of a GB/s on AMD's */
};

static struct default_limits read_default_limits(const char *root)
{
    struct default_limits allowed = {UINT64_MAX, UINT64_MAX};
    char text[SCHEMATA_BYTES];
    if (sysfs_text(text, sizeof text, "%s/schemata", root) < 0)
        return (struct default_limits){0};
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " ");
        for (const char *equals = line; (equals = strchr(equals, '=')); equals++) {
            if (strncmp(line, "L3", 2) == 0) {
                allowed.mask &= strtoull(equals + 1, NULL, 16);
            } else if (strncmp(line, "MB:", 3) == 0) {
                uint64_t limit = strtoull(equals + 1, NULL, 10);
                allowed.bandwidth = MIN(allowed.bandwidth, limit);
            }
        }
    }
    return allowed;
}

/* Finds the longest run of ways, since most processors accept no mask with a gap. */
static void find_contiguous_ways(struct resctrl_features *features, uint64_t mask)
{
    int ways = 0;
    for (; mask; mask &= mask >> 1, ways++)
        features->first_way = __builtin_ctzll(mask);
    features->ways = ways >= 2 * features->min_ways ? ways : 0;
}

struct resctrl_features resctrl_describe(const char *root)
{
    struct resctrl_features features = {0};
    struct default_limits allowed = read_default_limits(root);
    char mask[32];
    uint64_t minimum = 0;
    features.split_code_and_data = sysfs_number(&minimum, "%s/info/L3DATA/min_cbm_bits", root) == 0;
    const char *cache = features.split_code_and_data ? "L3DATA" : "L3";
    if (sysfs_text(mask, sizeof mask, "%s/info/%s/cbm_mask", root, cache) == 0 &&
        sysfs_number(&minimum, "%s/info/%s/min_cbm_bits", root, cache) == 0) {
        features.min_ways = (int)MAX(minimum, 1);
        find_contiguous_ways(&features, (uint32_t)strtoul(mask, NULL, 16) & allowed.mask);
    }
    uint64_t full = allowed.bandwidth;
    if (full <= MAX_BANDWIDTH && sysfs_number(&minimum, "%s/info/MB/min_bandwidth", root) == 0) {
        features.min_bandwidth = MAX(minimum, full > 100 ? AMD_LEAST_UNITS : 1);
        features.bandwidth = full > features.min_bandwidth ? full : 0;
        features.full_bytes_per_s = full > 100 ? (double)full * AMD_UNIT_BYTES_PER_S : 0;
    }
    return features;
}

void resctrl_find_caches(const char *sysfs, hwloc_const_bitmap_t cpus, hwloc_bitmap_t caches)
{
    hwloc_bitmap_zero(caches);
    for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;) {
        uint64_t id;
        if (sysfs_number(&id, "%s/devices/system/cpu/cpu%d/cache/index3/id", sysfs, cpu) == 0 &&
            id <= MAX_CACHE_ID)
            hwloc_bitmap_set(caches, (unsigned)id);
    }
}

/* The kernel explains most errors in last_cmd_status. After the others, that file says "ok". */
static int kernel_error(const char *root, struct errmsg *err)
{
    char cause[128];
    const char *plain = strerror(errno);
    bool explained = sysfs_text(cause, sizeof cause, "%s/info/last_cmd_status", root) == 0 &&
                     strcmp(cause, "ok") != 0;
    return error_set(err, "%s", explained ? cause : plain);
}

/* The kernel requires a whole line in one write. */
static int write_line(const struct resctrl_group *group, const char *name, const char *line,
                      struct errmsg *err)
{
    int fd = sysfs_open(O_WRONLY | O_APPEND, "%s/%s", group->path, name);
    if (fd < 0)
        return error_set(err, "failed to write %s/%s: %s", group->path, name, strerror(errno));
    int status = write(fd, line, strlen(line)) < 0 ? kernel_error(group->root, err) : 0;
    close(fd);
    return status < 0 ? error_wrap(err, "failed to write %s/%s", group->path, name) : 0;
}

/* A new group starts with all resources that no group holds exclusively, which may be more than
 * its CPUs had. Both files list the same resources in the same order. */
static int inherit_limits(const struct resctrl_group *group, struct errmsg *err)
{
    char defaults[SCHEMATA_BYTES], own[SCHEMATA_BYTES], line[SCHEMATA_BYTES + 1];
    if (sysfs_text(defaults, sizeof defaults, "%s/schemata", group->root) < 0 ||
        sysfs_text(own, sizeof own, "%s/schemata", group->path) < 0)
        return error_set(err, "failed to read the limits of %s: %s", group->path, strerror(errno));
    for (char *wanted = defaults, *found = own; wanted && found && *found;) {
        const char *limits = strsep(&wanted, "\n");
        snprintf(line, sizeof line, "%s\n", limits);
        if (strcmp(limits, strsep(&found, "\n")) != 0 &&
            write_line(group, "schemata", line, err) < 0)
            return -1;
    }
    return 0;
}

/* CPUs that leave the default group leave its monitoring groups too, and do not return to them. */
static void drop_monitored(const char *root, hwloc_bitmap_t cpus)
{
    char list[PATH_MAX];
    snprintf(list, sizeof list, "%s/mon_groups", root);
    DIR *groups = opendir(list);
    if (!groups)
        return;
    hwloc_bitmap_t monitored = hwloc_bitmap_alloc();
    for (struct dirent *entry; monitored && (entry = readdir(groups));)
        if (strcmp(entry->d_name, "..") != 0 &&
            sysfs_text(list, sizeof list, "%s/mon_groups/%s/cpus_list", root, entry->d_name) == 0 &&
            hwloc_bitmap_list_sscanf(monitored, list) == 0)
            hwloc_bitmap_andnot(cpus, cpus, monitored);
    hwloc_bitmap_free(monitored);
    closedir(groups);
}

static int assign_cpus(const struct resctrl_group *group, hwloc_const_bitmap_t cpus,
                       struct errmsg *err)
{
    char list[4096];
    hwloc_bitmap_t unclaimed = hwloc_bitmap_alloc();
    bool all_free = unclaimed && sysfs_text(list, sizeof list, "%s/cpus_list", group->root) == 0 &&
                    hwloc_bitmap_list_sscanf(unclaimed, list) == 0;
    if (all_free) {
        drop_monitored(group->root, unclaimed);
        all_free = hwloc_bitmap_isincluded(cpus, unclaimed);
    }
    hwloc_bitmap_free(unclaimed);
    size_t length = (size_t)hwloc_bitmap_list_snprintf(list, sizeof list, cpus);
    if (length + 2 > sizeof list)
        return error_set(err, "the list of CPUs is too long for %s", group->path);
    if (!all_free)
        return error_set(err, "CPUs %.200s are not all in the default group of %s, and in no other",
                         list, group->root);
    memcpy(list + length, "\n", 2);
    return write_line(group, "cpus_list", list, err);
}

static int lock_directory(const char *path, int how)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, how) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

/* The kernel's documentation asks every user of the file system to lock its root. The wait is
 * short, because the agent may be enforcing a protection target. */
static int lock_root(const char *root)
{
    int fd = -1;
    for (int tries = 0; tries < 20; tries++) {
        if ((fd = lock_directory(root, LOCK_EX | LOCK_NB)) >= 0 || errno != EWOULDBLOCK)
            break;
        usleep(1000);
    }
    return fd;
}

struct resctrl_group *resctrl_group_create(const char *root, int number, hwloc_const_bitmap_t cpus,
                                           struct errmsg *err)
{
    struct resctrl_group *group = malloc(sizeof *group);
    int root_fd = group ? lock_root(root) : -1;
    if (root_fd < 0) {
        error_format(err, "failed to lock %s: %s", root, strerror(errno));
        free(group);
        return NULL;
    }
    *group =
        (struct resctrl_group){.root = root, .features = resctrl_describe(root), .lock_fd = -1};
    snprintf(group->path, sizeof group->path, "%s/" GROUP_PREFIX "%d", root, number);
    if (mkdir(group->path, 0755) < 0 && errno != EEXIST) {
        kernel_error(root, err);
        error_wrap(err, "failed to make %s", group->path);
    } else if ((group->lock_fd = lock_directory(group->path, LOCK_EX | LOCK_NB)) < 0) {
        error_format(err, "failed to lock %s: %s", group->path, strerror(errno));
    }
    if (group->lock_fd < 0 || inherit_limits(group, err) < 0 || assign_cpus(group, cpus, err) < 0) {
        resctrl_group_destroy(group);
        group = NULL;
    }
    close(root_fd);
    return group;
}

void resctrl_group_destroy(struct resctrl_group *group)
{
    if (group && group->lock_fd >= 0) {
        rmdir(group->path);
        close(group->lock_fd);
    }
    free(group);
}

static int write_schema(const struct resctrl_group *group, const char *resource,
                        hwloc_const_bitmap_t caches, const char *value, struct errmsg *err)
{
    char line[4096];
    size_t length = 0;
    for (int id = -1; length < sizeof line - 64 && (id = hwloc_bitmap_next(caches, id)) >= 0;)
        length += (size_t)snprintf(line + length, sizeof line - length, "%s%c%d=%s",
                                   length ? "" : resource, length ? ';' : ':', id, value);
    memcpy(line + length, "\n", 2);
    return length ? write_line(group, "schemata", line, err) : 0;
}

static int way_at(const struct resctrl_features *features, double share)
{
    if (share <= 0 || share >= 1)
        return share <= 0 ? 0 : features->ways;
    int way = (int)lround(share * features->ways);
    return MAX(features->min_ways, MIN(features->ways - features->min_ways, way));
}

int resctrl_group_set_ways(struct resctrl_group *group, hwloc_const_bitmap_t caches, double from,
                           double to, struct errmsg *err)
{
    const struct resctrl_features *features = &group->features;
    if (features->ways == 0)
        return 0;
    char mask[24];
    snprintf(mask, sizeof mask, "%llx",
             ((1ULL << way_at(features, to)) - (1ULL << way_at(features, from)))
                 << features->first_way);
    if (!features->split_code_and_data)
        return write_schema(group, "L3", caches, mask, err);
    if (write_schema(group, "L3CODE", caches, mask, err) < 0)
        return -1;
    return write_schema(group, "L3DATA", caches, mask, err);
}

int resctrl_group_set_bandwidth(struct resctrl_group *group, hwloc_const_bitmap_t caches,
                                double share, struct errmsg *err)
{
    const struct resctrl_features *features = &group->features;
    if (features->bandwidth == 0)
        return 0;
    char limit[24];
    uint64_t wanted = (uint64_t)llround(share * (double)features->bandwidth);
    snprintf(limit, sizeof limit, "%" PRIu64, MAX(wanted, features->min_bandwidth));
    return write_schema(group, "MB", caches, limit, err);
}

int resctrl_read_traffic(const char *root, int cache, uint64_t *bytes)
{
    DIR *groups = opendir(root);
    if (!groups)
        return -1;
    int status = -1;
    *bytes = 0;
    /* "." is the default group. A counter may also read "Unavailable", before its first event. */
    for (struct dirent *entry; (entry = readdir(groups));) {
        uint64_t count;
        if (strcmp(entry->d_name, "..") != 0 &&
            sysfs_number(&count, "%s/%s/mon_data/mon_L3_%02d/mbm_total_bytes", root, entry->d_name,
                         cache) == 0) {
            *bytes += count;
            status = 0;
        }
    }
    closedir(groups);
    return status;
}

int resctrl_group_traffic(const struct resctrl_group *group, hwloc_const_bitmap_t caches,
                          uint64_t *bytes)
{
    int status = -1;
    *bytes = 0;
    for (int cache = -1; (cache = hwloc_bitmap_next(caches, cache)) >= 0;) {
        char text[32];
        /* It reads "Unavailable" before its first event. */
        if (sysfs_text(text, sizeof text, "%s/mon_data/mon_L3_%02d/mbm_total_bytes", group->path,
                       cache) < 0)
            continue;
        *bytes = MAX(*bytes, strtoull(text, NULL, 10));
        status = 0;
    }
    return status;
}

int resctrl_recover(const char *root, struct errmsg *err)
{
    int root_fd = lock_root(root);
    if (root_fd < 0)
        return errno == ENOENT ? 0 : error_set(err, "failed to lock %s: %s", root, strerror(errno));
    int status = 0;
    DIR *groups = opendir(root);
    for (struct dirent *entry; groups && (entry = readdir(groups));) {
        if (strncmp(entry->d_name, GROUP_PREFIX, strlen(GROUP_PREFIX)) != 0)
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", root, entry->d_name);
        int fd = lock_directory(path, LOCK_EX | LOCK_NB);
        if (fd < 0)
            continue;
        if (rmdir(path) < 0)
            status = error_set(err, "failed to remove %s: %s", path, strerror(errno));
        close(fd);
    }
    if (groups)
        closedir(groups);
    close(root_fd);
    return status;
}
