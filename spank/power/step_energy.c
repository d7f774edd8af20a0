#include "spank/power/step_energy.h"

#include <fcntl.h>
#include <math.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/clock.h"
#include "node/sysfs/sysfs.h"

#define MIN_INTERVAL_NS 100000000
#define LONGEST_QUEUE_NS 1000000000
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

/* The node's steps take turns through a file that holds the time of the last reading. A lock is not
 * held while waiting, so a step that is stopped holds up no other. */
static int64_t reserve_turn_ns(const struct step_energy *source)
{
    int64_t now_ns = clock_monotonic_ns(), last_ns = 0;
    int fd = source->state_dir
                 ? sysfs_open(O_RDWR | O_CREAT | O_NOFOLLOW, "%s/energy-read", source->state_dir)
                 : -1;
    bool is_shared = fd >= 0 && fchmod(fd, 0600) == 0 && flock(fd, LOCK_EX) == 0;
    /* A time far ahead is from before a reboot. */
    if (!is_shared || pread(fd, &last_ns, sizeof last_ns, 0) < 0 ||
        last_ns > now_ns + LONGEST_QUEUE_NS)
        last_ns = 0;
    int64_t turn_ns = MAX(now_ns, MAX(last_ns, source->read_ns) + MIN_INTERVAL_NS);
    if (is_shared &&
        (turn_ns > now_ns + LONGEST_QUEUE_NS || pwrite(fd, &turn_ns, sizeof turn_ns, 0) < 0))
        turn_ns = -1;
    if (fd >= 0)
        close(fd);
    return turn_ns;
}

int step_energy_read(struct step_energy *source, struct power_energy *energy, struct errmsg *err)
{
    pthread_mutex_lock(&source->lock);
    int64_t turn_ns = reserve_turn_ns(source);
    if (turn_ns < 0) {
        pthread_mutex_unlock(&source->lock);
        return error_set(err, "too many steps on the node are reading its energy");
    }
    clock_sleep_until(turn_ns);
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
