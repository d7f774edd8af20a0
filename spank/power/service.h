/* The privileged end of node/ipc/power_client.h, for one step on one node.
 *
 * Each rank is served by a thread of its own on that rank's CPUs, so a change of frequency takes no
 * longer when all ranks ask at once. Only the step's user is served.
 */
#ifndef WEFT_SPANK_POWER_SERVICE_H
#define WEFT_SPANK_POWER_SERVICE_H

#include <sys/types.h>

#include "node/power/cpufreq.h"

struct service_settings {
    struct cpufreq_paths paths;
    hwloc_const_bitmap_t cpus; /* the step's */
    uid_t uid;
    /* Why the step may not have this; NULL if it may. */
    const char *dvfs_refusal, *energy_refusal;
    void (*complain)(const char *text); /* to the administrator; called on any thread */
};

struct service;

/* What the settings point to must outlast the service. */
struct service *service_start(const struct service_settings *settings, struct errmsg *err);

/* Hangs up on every rank, and returns when their limits have been restored. Accepts NULL. */
void service_stop(struct service *service);

/* For power_connect(). */
const char *service_name(const struct service *service);

#endif
