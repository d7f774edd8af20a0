/* Warns the user of an isolated step if one of its GPUs or network cards is not local to its lane.
 * The controller chooses the lane from gres.conf; this checks the kernel's view. */
#include <stdio.h>
#include <string.h>

#include "node/topo/devices.h"
#include "spank/feature/feature.h"

static const struct source {
    const char *variable; /* a comma-separated list */
    const char *kind;
    int (*find)(const char *sysfs, const char *name, hwloc_bitmap_t cpus);
} sources[] = {
    {"SLURM_STEP_GPUS", "GPU", devices_near_gpu},
    {"OMPI_MCA_btl_openib_if_include", "network card", devices_near_card}, /* from gres/nic */
    {"UCX_NET_DEVICES", "network card", devices_near_card},
    {0},
};

static void check(const struct source *source, hwloc_const_bitmap_t own, hwloc_bitmap_t near)
{
    const char *value = step_getenv(source->variable);
    char list[512];
    snprintf(list, sizeof list, "%s", value ? value : "");
    for (char *rest = list, *name; (name = strsep(&rest, ","));) {
        if (!*name || source->find("/sys", name, near) < 0 || hwloc_bitmap_intersects(near, own))
            continue;
        char cpus[128];
        hwloc_bitmap_list_snprintf(cpus, sizeof cpus, near);
        step_notify("%s %s is near CPUs %s, none of which is in this job's lane", source->kind,
                    name, cpus);
    }
}

static void task_start(const struct step *step, int local_task)
{
    if (!step->options.isolate || local_task != 0 || hwloc_bitmap_iszero(step->job_cpus))
        return;
    hwloc_bitmap_t near = hwloc_bitmap_alloc();
    for (const struct source *source = sources; near && source->variable; source++)
        check(source, step->job_cpus, near);
    hwloc_bitmap_free(near);
}

const struct feature feature_device_locality = {.task_start = task_start};
