#include "node/resctrl.h"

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

#include "common/array.h"
#include "node/sysfs.h"

#define GROUP_PREFIX "weft-"
#define MAX_CACHE_ID 4095
/* Under the mount option mba_MBps the limit starts at 2^32 - 1, of which a share means nothing. */
#define MOST_BANDWIDTH 1000000

struct resctrl_group {
    const char *root;
    struct resctrl_offer offer;
    int lock_fd;
    char path[PATH_MAX];
};

/* The default group's limit: 100 on Intel's processors, and eighths of a GB/s on AMD's. */
static uint64_t read_full_bandwidth(const char *root)
{
    int fd = sysfs_open(O_RDONLY, "%s/schemata", root);
    char text[8192] = "";
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    for (char *rest = text, *line; length > 0 && (line = strsep(&rest, "\n"));) {
        const char *equals = strchr(line, '=');
        if (equals && strncmp(line + strspn(line, " "), "MB:", 3) == 0)
            return strtoull(equals + 1, NULL, 10);
    }
    return 0;
}

struct resctrl_offer resctrl_describe(const char *root)
{
    struct resctrl_offer offer = {0};
    char mask[32];
    uint64_t least = 0;
    offer.split_code_and_data = sysfs_number(&least, "%s/info/L3DATA/min_cbm_bits", root) == 0;
    const char *cache = offer.split_code_and_data ? "L3DATA" : "L3";
    if (sysfs_text(mask, sizeof mask, "%s/info/%s/cbm_mask", root, cache) == 0 &&
        sysfs_number(&least, "%s/info/%s/min_cbm_bits", root, cache) == 0) {
        int ways = __builtin_popcount((unsigned)strtoul(mask, NULL, 16));
        offer.least_ways = (int)MAX(least, 1);
        offer.ways = ways >= 2 * offer.least_ways ? ways : 0;
    }
    uint64_t full = read_full_bandwidth(root);
    if (full <= MOST_BANDWIDTH && sysfs_number(&least, "%s/info/MB/min_bandwidth", root) == 0) {
        offer.least_bandwidth = MAX(least, MAX(1, full / 100));
        offer.bandwidth = full > offer.least_bandwidth ? full : 0;
    }
    return offer;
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

/* The kernel wants a whole line in one write, and explains a refusal in a file of its own. */
static int write_line(const struct resctrl_group *group, const char *name, const char *line,
                      struct error *err)
{
    int fd = sysfs_open(O_WRONLY | O_APPEND, "%s/%s", group->path, name);
    int status = fd < 0 || write(fd, line, strlen(line)) < 0 ? -1 : 0;
    if (status < 0) {
        char cause[128];
        const char *plain = strerror(errno);
        bool told =
            fd >= 0 && sysfs_text(cause, sizeof cause, "%s/info/last_cmd_status", group->root) == 0;
        error_format(err, "cannot write %s/%s: %s", group->path, name, told ? cause : plain);
    }
    if (fd >= 0)
        close(fd);
    return status;
}

static int take_cpus(const struct resctrl_group *group, hwloc_const_bitmap_t cpus,
                     struct error *err)
{
    char list[4096];
    hwloc_bitmap_t unclaimed = hwloc_bitmap_alloc();
    bool all_free = unclaimed && sysfs_text(list, sizeof list, "%s/cpus_list", group->root) == 0 &&
                    hwloc_bitmap_list_sscanf(unclaimed, list) == 0 &&
                    hwloc_bitmap_isincluded(cpus, unclaimed);
    hwloc_bitmap_free(unclaimed);
    size_t length = (size_t)hwloc_bitmap_list_snprintf(list, sizeof list, cpus);
    if (length + 2 > sizeof list)
        return error_set(err, "the list of CPUs is too long for %s", group->path);
    if (!all_free)
        return error_set(err, "CPUs %.200s are not all in the default group of %s", list,
                         group->root);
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

/* The kernel's documentation asks every user of the file system to lock its root. Nothing may wait
 * long for that, since a promise is running. */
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
                                           struct error *err)
{
    struct resctrl_group *group = malloc(sizeof *group);
    int root_fd = group ? lock_root(root) : -1;
    if (root_fd < 0) {
        error_format(err, "cannot lock %s: %s", root, strerror(errno));
        free(group);
        return NULL;
    }
    *group = (struct resctrl_group){.root = root, .offer = resctrl_describe(root), .lock_fd = -1};
    snprintf(group->path, sizeof group->path, "%s/" GROUP_PREFIX "%d", root, number);
    if ((mkdir(group->path, 0755) < 0 && errno != EEXIST) ||
        (group->lock_fd = lock_directory(group->path, LOCK_EX | LOCK_NB)) < 0)
        error_format(err, "cannot make %s: %s", group->path, strerror(errno));
    if (group->lock_fd < 0 || take_cpus(group, cpus, err) < 0) {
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
                        hwloc_const_bitmap_t caches, const char *value, struct error *err)
{
    char line[4096];
    size_t length = 0;
    for (int id = -1; length < sizeof line - 64 && (id = hwloc_bitmap_next(caches, id)) >= 0;)
        length += (size_t)snprintf(line + length, sizeof line - length, "%s%c%d=%s",
                                   length ? "" : resource, length ? ';' : ':', id, value);
    memcpy(line + length, "\n", 2);
    return length ? write_line(group, "schemata", line, err) : 0;
}

static int border_at(const struct resctrl_offer *offer, double share)
{
    if (share <= 0 || share >= 1)
        return share <= 0 ? 0 : offer->ways;
    int border = (int)lround(share * offer->ways);
    return MAX(offer->least_ways, MIN(offer->ways - offer->least_ways, border));
}

int resctrl_group_set_ways(struct resctrl_group *group, hwloc_const_bitmap_t caches, double from,
                           double to, struct error *err)
{
    const struct resctrl_offer *offer = &group->offer;
    if (offer->ways == 0)
        return 0;
    char mask[24];
    snprintf(mask, sizeof mask, "%llx",
             (1ULL << border_at(offer, to)) - (1ULL << border_at(offer, from)));
    if (!offer->split_code_and_data)
        return write_schema(group, "L3", caches, mask, err);
    if (write_schema(group, "L3CODE", caches, mask, err) < 0)
        return -1;
    return write_schema(group, "L3DATA", caches, mask, err);
}

int resctrl_group_set_bandwidth(struct resctrl_group *group, hwloc_const_bitmap_t caches,
                                double share, struct error *err)
{
    const struct resctrl_offer *offer = &group->offer;
    if (offer->bandwidth == 0)
        return 0;
    char limit[24];
    uint64_t wanted = (uint64_t)llround(share * (double)offer->bandwidth);
    snprintf(limit, sizeof limit, "%" PRIu64, MAX(wanted, offer->least_bandwidth));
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

int resctrl_recover(const char *root, struct error *err)
{
    int root_fd = lock_root(root);
    if (root_fd < 0)
        return errno == ENOENT ? 0 : error_set(err, "cannot lock %s: %s", root, strerror(errno));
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
            status = error_set(err, "cannot remove %s: %s", path, strerror(errno));
        close(fd);
    }
    if (groups)
        closedir(groups);
    close(root_fd);
    return status;
}
