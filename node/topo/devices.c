#include "node/topo/devices.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/util/parse.h"
#include "node/sysfs/sysfs.h"

static int read_local_cpus(const char *device, hwloc_bitmap_t cpus)
{
    char list[4096];
    if (sysfs_text(list, sizeof list, "%s/local_cpulist", device) < 0 || !*list)
        return -1;
    return hwloc_bitmap_list_sscanf(cpus, list);
}

int devices_near_gpu(const char *sysfs, const char *number, hwloc_bitmap_t cpus)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/bus/pci/drivers/{nvidia,amdgpu}/*:*:*", sysfs);
    glob_t gpus = {0};
    long index;
    int status = -1;
    if (glob(pattern, GLOB_BRACE, NULL, &gpus) == 0 &&
        parse_long(number, 0, (long)gpus.gl_pathc - 1, &index, NULL) == 0)
        status = read_local_cpus(gpus.gl_pathv[index], cpus);
    globfree(&gpus);
    return status;
}

int devices_near_card(const char *sysfs, const char *name, hwloc_bitmap_t cpus)
{
    static const char *const classes[] = {"infiniband", "net", "cxi", NULL};
    for (const char *const *class = classes; *class; class ++) {
        char device[PATH_MAX];
        snprintf(device, sizeof device, "%s/class/%s/%.*s/device", sysfs, *class,
                 (int)strcspn(name, ":/"), name);
        if (read_local_cpus(device, cpus) == 0)
            return 0;
    }
    return -1;
}
