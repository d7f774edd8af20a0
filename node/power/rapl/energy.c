#include "node/power/rapl/energy.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/clock.h"
#include "common/util/thread.h"
#include "node/sysfs/sysfs.h"

/* AMD's counters appear under this name too. Zones are numbered in hexadecimal. */
#define ZONE "%s/class/powercap/intel-rapl:%x"
#define MAX_ZONES 128
#define MAX_SUBZONES 4
/* No zone draws this much, so a period computed from it misses no wrap-around. */
#define MAX_WATTS 4000
#define MAX_PERIOD_US 10000000
#define MIN_PERIOD_US 1000

struct zone {
    int package;
    int fd;
    bool failed;
    uint64_t range_uj, last_uj, total_uj;
};

struct energy_meter {
    pthread_mutex_t lock;
    pthread_cond_t closing;
    pthread_t sampler;
    bool sampling;
    uint64_t period_us;
    int zone_count;
    struct zone zones[MAX_ZONES];
};

static void sample(struct energy_meter *meter)
{
    for (int i = 0; i < meter->zone_count; i++) {
        struct zone *zone = &meter->zones[i];
        uint64_t now_uj;
        if (sysfs_read_number(zone->fd, &now_uj) < 0) {
            zone->failed = true;
            continue;
        }
        zone->total_uj += now_uj - zone->last_uj + (now_uj < zone->last_uj ? zone->range_uj : 0);
        zone->last_uj = now_uj;
    }
}

static void *run_sampler(void *context)
{
    struct energy_meter *meter = context;
    pthread_mutex_lock(&meter->lock);
    while (meter->sampling) {
        struct timespec next = timespec_of(clock_monotonic_ns() + (int64_t)meter->period_us * 1000);
        pthread_cond_timedwait(&meter->closing, &meter->lock, &next);
        sample(meter);
    }
    pthread_mutex_unlock(&meter->lock);
    return NULL;
}

/* `dir` is the zone's directory. */
static int add_zone(struct energy_meter *meter, const char *dir, int package, struct errmsg *err)
{
    if (meter->zone_count == MAX_ZONES)
        return error_set(err, "there are more than %d energy counters", MAX_ZONES);
    int fd = sysfs_open(O_RDONLY, "%s/energy_uj", dir);
    if (fd < 0 && errno == EACCES)
        return error_set(err, "only root may read the energy counters; under Slurm, energy=yes in "
                              "plugstack.conf lets Weft read them");
    if (fd < 0)
        return error_set(err, "failed to open %s/energy_uj: %s", dir, strerror(errno));

    struct zone *zone = &meter->zones[meter->zone_count++];
    *zone = (struct zone){.package = package, .fd = fd};
    if (sysfs_read_number(fd, &zone->last_uj) < 0 ||
        sysfs_number(&zone->range_uj, "%s/max_energy_range_uj", dir) < 0)
        return error_set(err, "failed to read the energy counter in %s: %s", dir, strerror(errno));
    meter->period_us = MAX(MIN(meter->period_us, zone->range_uj / MAX_WATTS), MIN_PERIOD_US);
    return 0;
}

/* A package's count includes its cores' but not its memory's. Other zones, such as "psys", overlap
 * with these. */
static int add_packages(struct energy_meter *meter, const char *sysfs, struct errmsg *err)
{
    static const char prefix[] = "package-";
    char dir[1024], name[64];
    for (unsigned i = 0; i < MAX_ZONES; i++) {
        snprintf(dir, sizeof dir, ZONE, sysfs, i);
        if (sysfs_text(name, sizeof name, "%s/name", dir) < 0 ||
            strncmp(name, prefix, strlen(prefix)) != 0)
            continue;
        int package = (int)strtol(name + strlen(prefix), NULL, 10);
        if (add_zone(meter, dir, package, err) < 0)
            return -1;
        for (unsigned j = 0; j < MAX_SUBZONES; j++) {
            snprintf(dir, sizeof dir, ZONE ":%x", sysfs, i, j);
            if (sysfs_text(name, sizeof name, "%s/name", dir) == 0 && strcmp(name, "dram") == 0 &&
                add_zone(meter, dir, package, err) < 0)
                return -1;
        }
    }
    return meter->zone_count > 0 ? 0 : error_set(err, "the node has no RAPL energy counters");
}

static int start_sampling(struct energy_meter *meter, struct errmsg *err)
{
    meter->sampling = true;
    int cause = thread_start(&meter->sampler, "weft-energy", run_sampler, meter);
    if (cause == 0)
        return 0;
    meter->sampling = false;
    return error_set(err, "failed to start a thread to read energy: %s", strerror(cause));
}

struct energy_meter *energy_meter_open(const char *sysfs, struct errmsg *err)
{
    struct energy_meter *meter = malloc(sizeof *meter);
    if (!meter) {
        error_format(err, "out of memory");
        return NULL;
    }
    *meter = (struct energy_meter){.lock = PTHREAD_MUTEX_INITIALIZER, .period_us = MAX_PERIOD_US};
    condition_init_monotonic(&meter->closing);
    if (add_packages(meter, sysfs, err) < 0 || start_sampling(meter, err) < 0) {
        energy_meter_close(meter);
        return NULL;
    }
    return meter;
}

void energy_meter_close(struct energy_meter *meter)
{
    if (!meter)
        return;
    if (meter->sampling) {
        pthread_mutex_lock(&meter->lock);
        meter->sampling = false;
        pthread_cond_signal(&meter->closing);
        pthread_mutex_unlock(&meter->lock);
        pthread_join(meter->sampler, NULL);
    }
    for (int i = 0; i < meter->zone_count; i++)
        close(meter->zones[i].fd);
    free(meter);
}

double energy_meter_joules(struct energy_meter *meter, int package)
{
    double joules = 0;
    bool found = false;
    pthread_mutex_lock(&meter->lock);
    sample(meter);
    for (int i = 0; i < meter->zone_count; i++) {
        const struct zone *zone = &meter->zones[i];
        if (package == ENERGY_ALL_PACKAGES || package == zone->package) {
            joules += zone->failed ? NAN : (double)zone->total_uj / 1e6;
            found = true;
        }
    }
    pthread_mutex_unlock(&meter->lock);
    return found ? joules : NAN;
}
