/* The energy of the packages that a step runs on, as far as the step may know it. */
#ifndef WEFT_SPANK_POWER_METER_H
#define WEFT_SPANK_POWER_METER_H

#include <pthread.h>

#include <hwloc.h>

#include "node/ipc/power_client.h"
#include "node/power/rapl/energy.h"

/* The caller sets the first three members, and zeroes the rest. */
struct step_meter {
    const char *sysfs;
    hwloc_const_bitmap_t cpus;
    pthread_mutex_t lock;
    struct energy_meter *counters;
    int64_t read_ns;
};

/* Any thread may call it. The kernel hides these counters because fine readings betray what other
 * processes compute; so readings are rounded, and one that follows another too soon is held back.
 */
int step_meter_read(struct step_meter *meter, struct power_energy *energy, struct errmsg *err);

void step_meter_close(struct step_meter *meter);

#endif
