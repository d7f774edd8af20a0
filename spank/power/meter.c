#include "spank/power/meter.h"

#include <math.h>

#include "node/proc/scheduling.h"
#include "node/sysfs/sysfs.h"

#define LEAST_INTERVAL_NS 100000000
#define RESOLUTION_J 0.1

#define TOPOLOGY_FILE "%s/devices/system/cpu/cpu%d/topology/%s"

/* Adds the package of the first of `left`, and takes its CPUs out of that set. */
static int add_package(const struct step_meter *meter, hwloc_bitmap_t left, hwloc_bitmap_t package,
                       struct power_energy *energy, struct errmsg *err)
{
    char list[4096];
    uint64_t id;
    int cpu = hwloc_bitmap_first(left);
    if (sysfs_number(&id, TOPOLOGY_FILE, meter->sysfs, cpu, "physical_package_id") < 0 ||
        sysfs_text(list, sizeof list, TOPOLOGY_FILE, meter->sysfs, cpu, "core_siblings_list") < 0 ||
        hwloc_bitmap_list_sscanf(package, list) < 0 || !hwloc_bitmap_isset(package, (unsigned)cpu))
        return error_set(err, "cannot tell which package CPU %d is in", cpu);
    energy->joules += energy_meter_joules(meter->counters, (int)id);
    if (isnan(energy->joules))
        return error_set(err, "cannot read the energy counter of package %d", (int)id);
    energy->node_wide |= !hwloc_bitmap_isincluded(package, meter->cpus);
    hwloc_bitmap_andnot(left, left, package);
    return 0;
}

static int add_packages(const struct step_meter *meter, struct power_energy *energy,
                        struct errmsg *err)
{
    hwloc_bitmap_t left = hwloc_bitmap_dup(meter->cpus), package = hwloc_bitmap_alloc();
    int status = left && package ? 0 : error_set(err, "out of memory");
    while (status == 0 && !hwloc_bitmap_iszero(left))
        status = add_package(meter, left, package, energy, err);
    hwloc_bitmap_free(package);
    hwloc_bitmap_free(left);
    energy->joules = round(energy->joules / RESOLUTION_J) * RESOLUTION_J;
    return status;
}

int step_meter_read(struct step_meter *meter, struct power_energy *energy, struct errmsg *err)
{
    pthread_mutex_lock(&meter->lock);
    struct timespec earliest = timespec_of(meter->read_ns + LEAST_INTERVAL_NS);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &earliest, NULL);
    meter->read_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (!meter->counters)
        meter->counters = energy_meter_open(meter->sysfs, err);
    int status = meter->counters ? add_packages(meter, energy, err) : -1;
    pthread_mutex_unlock(&meter->lock);
    return status;
}

void step_meter_close(struct step_meter *meter)
{
    energy_meter_close(meter->counters);
    meter->counters = NULL;
}
