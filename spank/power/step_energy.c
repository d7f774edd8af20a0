#include "spank/power/step_energy.h"

#include <math.h>

#include "common/util/clock.h"
#include "node/sysfs/sysfs.h"

#define MIN_INTERVAL_NS 100000000
#define RESOLUTION_J 0.1

#define TOPOLOGY_FILE "%s/devices/system/cpu/cpu%d/topology/%s"

/* Adds the package of the first remaining CPU, and removes its CPUs from `remaining`. */
static int add_package(const struct step_energy *source, hwloc_bitmap_t remaining,
                       hwloc_bitmap_t package, struct power_energy *energy, struct errmsg *err)
{
    char list[4096];
    uint64_t id;
    int cpu = hwloc_bitmap_first(remaining);
    if (sysfs_number(&id, TOPOLOGY_FILE, source->sysfs, cpu, "physical_package_id") < 0 ||
        sysfs_text(list, sizeof list, TOPOLOGY_FILE, source->sysfs, cpu, "core_siblings_list") <
            0 ||
        hwloc_bitmap_list_sscanf(package, list) < 0 || !hwloc_bitmap_isset(package, (unsigned)cpu))
        return error_set(err, "failed to find the package of CPU %d", cpu);
    energy->joules += energy_meter_joules(source->meter, (int)id);
    if (isnan(energy->joules))
        return error_set(err, "failed to read the energy counter of package %d", (int)id);
    energy->node_wide |= !hwloc_bitmap_isincluded(package, source->cpus);
    hwloc_bitmap_andnot(remaining, remaining, package);
    return 0;
}

static int add_packages(const struct step_energy *source, struct power_energy *energy,
                        struct errmsg *err)
{
    hwloc_bitmap_t remaining = hwloc_bitmap_dup(source->cpus), package = hwloc_bitmap_alloc();
    int status = remaining && package ? 0 : error_set(err, "out of memory");
    while (status == 0 && !hwloc_bitmap_iszero(remaining))
        status = add_package(source, remaining, package, energy, err);
    hwloc_bitmap_free(package);
    hwloc_bitmap_free(remaining);
    energy->joules = round(energy->joules / RESOLUTION_J) * RESOLUTION_J;
    return status;
}

int step_energy_read(struct step_energy *source, struct power_energy *energy, struct errmsg *err)
{
    pthread_mutex_lock(&source->lock);
    clock_sleep_until(source->read_ns + MIN_INTERVAL_NS);
    source->read_ns = clock_monotonic_ns();
    if (!source->meter)
        source->meter = energy_meter_open(source->sysfs, err);
    int status = source->meter ? add_packages(source, energy, err) : -1;
    pthread_mutex_unlock(&source->lock);
    return status;
}

void step_energy_close(struct step_energy *source)
{
    energy_meter_close(source->meter);
    source->meter = NULL;
}
