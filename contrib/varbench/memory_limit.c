#include "contrib/varbench/memory_limit.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/util/array.h"

static FILE *open_in(const char *directory, const char *name)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    return fopen(path, "re");
}

/* The number after `key` at the start of a line, or NAN. */
static double read_value(const char *directory, const char *name, const char *key)
{
    FILE *file = open_in(directory, name);
    if (!file)
        return NAN;
    double value = NAN;
    char line[256];
    while (isnan(value) && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *end;
        double number = strtod(line + strlen(key), &end);
        value = end > line + strlen(key) ? number : NAN;
    }
    fclose(file);
    return value;
}

static void narrow(struct memory_limit *available, double bytes, const char *limit)
{
    if (bytes < available->bytes)
        *available = (struct memory_limit){fmax(bytes, 0), limit};
}

/* The page cache does not count as used, since the kernel can reclaim it. */
static const struct hierarchy {
    const char *label; /* in /proc/self/cgroup */
    const char *mount, *limit_file, *used_key;
} hierarchies[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "anon "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "},
};

/* Slurm sets the limit some levels above a task. */
static void narrow_to_cgroup(struct memory_limit *available, const char *root,
                             const struct hierarchy *hierarchy, const char *group)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s%s%s", root, hierarchy->mount, group);
    for (char *slash;; *slash = '\0') {
        double used = fmax(read_value(directory, "memory.stat", hierarchy->used_key), 0);
        narrow(available, read_value(directory, hierarchy->limit_file, "") - used,
               "the job's memory limit");
        slash = strrchr(directory, '/');
        if (slash < directory + strlen(root) + strlen(hierarchy->mount))
            return;
    }
}

static void narrow_to_cgroups(struct memory_limit *available, const char *root)
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        for (size_t i = 0; i < ARRAY_LENGTH(hierarchies); i++) {
            const char *label = strstr(line, hierarchies[i].label);
            if (label)
                narrow_to_cgroup(available, root, &hierarchies[i],
                                 label + strlen(hierarchies[i].label));
        }
    }
    fclose(file);
}

static void narrow_to_ulimit(struct memory_limit *available, int resource, double used_kib,
                             int processes)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        narrow(available, processes * ((double)limit.rlim_cur - 1024 * fmax(used_kib, 0)),
               "ulimit");
}

struct memory_limit memory_limit_find(const char *root, int processes)
{
    struct memory_limit available = {INFINITY, "nothing"};
    narrow(&available, 1024 * read_value(root, "proc/meminfo", "MemAvailable:"),
           "the node's free memory");
    narrow_to_cgroups(&available, root);
    narrow_to_ulimit(&available, RLIMIT_AS, read_value(root, "proc/self/status", "VmSize:"),
                     processes);
    narrow_to_ulimit(&available, RLIMIT_DATA, read_value(root, "proc/self/status", "VmData:"),
                     processes);
    return available;
}
