/* Checks that no network card sends all of its interrupts to one lane, whose jobs would then pay
 * for their partners' traffic. */
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "cli/cmd/doctor/doctor.h"
#include "model/affinity/lanes.h"
#include "node/sysfs/sysfs.h"
#include "node/topo/cpuset.h"

/* The CPUs that take the interrupts of the device. Returns how many interrupts it has. */
static size_t find_cpus(const struct doctor *doctor, const char *device, hwloc_bitmap_t cpus)
{
    char pattern[PATH_MAX], list[4096];
    glob_t found = {0};
    size_t count = 0;
    snprintf(pattern, sizeof pattern, "%s/device/msi_irqs/*", device);
    glob(pattern, GLOB_NOSORT, NULL, &found);
    hwloc_bitmap_zero(cpus);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (sysfs_text(list, sizeof list, "%s/../proc/irq/%s/effective_affinity_list",
                       doctor->sysfs, basename(found.gl_pathv[i])) < 0 ||
            !*list)
            continue;
        hwloc_bitmap_t own = cpuset_parse(list, NULL);
        count += own && hwloc_bitmap_or(cpus, cpus, own) == 0;
        hwloc_bitmap_free(own);
    }
    globfree(&found);
    return count;
}

static void check_lane(struct doctor *doctor, const char *device, hwloc_const_bitmap_t cpus,
                       const struct cpu_map *node, int number)
{
    struct cpu_map *lane = lane_extract(node, LEVEL_CORE, number, NULL);
    hwloc_bitmap_t lane_cpus = lane ? cpuset_of_map(lane, NULL) : NULL;
    if (lane_cpus && hwloc_bitmap_isincluded(cpus, lane_cpus))
        finding_fix(doctor_find(doctor, GRADE_WARNING,
                                "jobs on that lane, which pay for their partners' traffic",
                                "all interrupts of %s land in lane %d", basename(device), number),
                    "run irqbalance, or spread /proc/irq/*/smp_affinity_list over both lanes");
    hwloc_bitmap_free(lane_cpus);
    cpu_map_destroy(lane);
}

/* A card with one interrupt has no choice, and is only used for management. */
void check_interrupts(struct doctor *doctor, const struct cpu_map *node)
{
    char pattern[PATH_MAX];
    glob_t devices = {0};
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    doctor->subject = "interrupts";
    snprintf(pattern, sizeof pattern, "%s/class/{infiniband,net}/*", doctor->sysfs);
    glob(pattern, GLOB_BRACE, NULL, &devices);
    for (size_t i = 0; cpus && i < devices.gl_pathc; i++)
        if (find_cpus(doctor, devices.gl_pathv[i], cpus) > 1)
            for (int lane = 0; lane < LANE_COUNT; lane++)
                check_lane(doctor, devices.gl_pathv[i], cpus, node, lane);
    globfree(&devices);
    hwloc_bitmap_free(cpus);
}
