/* The energy of the packages that a step runs on, at the precision that the step may see. */
#ifndef WEFT_SPANK_POWER_STEP_ENERGY_H
#define WEFT_SPANK_POWER_STEP_ENERGY_H

#include <pthread.h>

#include <hwloc.h>

#include "node/ipc/power_client.h"
#include "node/power/rapl/energy.h"

/* The caller sets the first four members, and zeroes the rest. */
struct step_energy {
    const char *sysfs;
    const char *state_dir; /* may be NULL */
    hwloc_const_bitmap_t cpus;
    pthread_mutex_t lock;
    struct energy_meter *meter;
    int64_t read_ns;
};

/* Any thread may call it. The kernel hides these counters because precise readings are a side
 * channel. So readings are rounded, and delayed if they follow any step's too quickly. */
int step_energy_read(struct step_energy *source, struct power_energy *energy, struct errmsg *err);

void step_energy_close(struct step_energy *source);

#endif
