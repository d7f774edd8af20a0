/* Measures a node's frequency limits, and keeps the result in the state directory. */
#ifndef WEFT_NODE_POWER_NODE_CALIBRATION_H
#define WEFT_NODE_POWER_NODE_CALIBRATION_H

#include "model/power/calibration.h"
#include "node/power/cpufreq.h"

/* Returns false, and what is assumed instead, unless a result has been kept for the present driver
 * and governor of `cpu`. `busy_cpus` may be NULL, and gets the number that worked meanwhile. */
bool node_calibration_read(const struct cpufreq_paths *paths, int cpu,
                           struct calibration *calibration, int *busy_cpus);

/* Returns the kept result. It first measures on `cpus`, which must be the caller's to use, if there
 * is none or if they are over twice as many as it was measured with. */
struct calibration node_calibration_get(const struct cpufreq_paths *paths,
                                        hwloc_const_bitmap_t cpus);

#endif
