/* The privileged server for node/ipc/power_client.h, for one step on one node.
 *
 * Each rank is served by a thread of its own on that rank's CPUs, so a change of frequency takes no
 * longer when all ranks ask at once. Only the step's user is served.
 */
#ifndef WEFT_SPANK_POWER_POWER_SERVICE_H
#define WEFT_SPANK_POWER_POWER_SERVICE_H

#include <sys/types.h>

#include "node/power/cpufreq.h"

struct power_service_settings {
    struct cpufreq_paths paths;
    hwloc_const_bitmap_t cpus; /* the step's */
    uid_t uid;
    /* Why dvfs or energy readings are disabled for the step; NULL if they are allowed. */
    const char *dvfs_refusal, *energy_refusal;
    void (*log_error)(const char *text); /* may be called on any thread */
    struct calibration calibration;
};

struct power_service;

/* What the settings point to must outlive the service. */
struct power_service *power_service_start(const struct power_service_settings *settings,
                                          struct errmsg *err);

/* Disconnects every rank, and returns when their limits have been restored. Accepts NULL. */
void power_service_stop(struct power_service *service);

/* For power_connect(). */
const char *power_service_name(const struct power_service *service);

#endif
