/* The processors' energy counters (RAPL), read through powercap. Needs only libc. */
#ifndef WEFT_NODE_POWER_RAPL_ENERGY_H
#define WEFT_NODE_POWER_RAPL_ENERGY_H

#include "common/util/error.h"

#define ENERGY_ALL_PACKAGES (-1)

struct energy_meter;

/* Starts counting from zero. `sysfs` is "/sys", except in tests. A thread that blocks all signals
 * reads the counters faster than they can wrap. Returns NULL, with the reason, if there are none
 * or if only root may read them. */
struct energy_meter *energy_meter_open(const char *sysfs, struct errmsg *err);
void energy_meter_close(struct energy_meter *meter);

/* The joules that a package and its memory have used since the meter was opened. `package` is the
 * OS number. NAN if it has no counter, or if a reading has failed. Any thread may call it. */
double energy_meter_joules(struct energy_meter *meter, int package);

#endif
