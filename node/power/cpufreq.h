/* CPU frequency limits, changed so that they can always be put back.
 *
 * Weft writes scaling_max_freq, which works under every driver and governor. To do so a process
 * claims the frequency domain (a cpufreq policy). That saves its limits in the state directory and
 * locks them, so a domain has one owner at a time on the whole node. The lock dies with its
 * process; cpufreq_recover() then restores the limits.
 */
#ifndef WEFT_NODE_POWER_CPUFREQ_H
#define WEFT_NODE_POWER_CPUFREQ_H

#include <stdint.h>

#include <hwloc.h>

#include "common/util/error.h"
#include "model/power/frequency.h"

struct cpufreq_paths {
    const char *sysfs;     /* "/sys", except in tests */
    const char *state_dir; /* which only its owner can write to */
};

struct cpufreq_domain {
    int id; /* the same for all of its CPUs */
    char driver[32];
    char governor[32];
    /* Up to the present limit, and no lower than the present minimum or than is useful. */
    struct frequency_range range;
};

/* Describes the CPU's domain. `cpus`, unless NULL, gets every CPU that would slow down with it:
 * the policy's, and their sibling threads. Fails if the CPU has no cpufreq driver. */
int cpufreq_describe(const char *sysfs, int cpu, struct cpufreq_domain *domain, hwloc_bitmap_t cpus,
                     struct errmsg *err);

struct cpufreq_claim;

/* Claims the CPU's domain, first restoring what a dead owner left. Returns NULL with errno EBUSY
 * if it has an owner, even in this process. The caller must check that the domain's CPUs are its
 * to slow. */
struct cpufreq_claim *cpufreq_claim(const struct cpufreq_paths *paths, int cpu, struct errmsg *err);

/* The domain as it was when claimed. */
const struct cpufreq_domain *cpufreq_claimed(const struct cpufreq_claim *claim);

/* Sets the limit, kept within the domain's range; 0 lifts it. Costs nothing if it is unchanged. */
int cpufreq_limit(struct cpufreq_claim *claim, uint32_t freq_khz, struct errmsg *err);

/* What the kernel says that the domain runs at, or 0. */
uint32_t cpufreq_current_khz(const struct cpufreq_claim *claim);

/* Restores the limits and frees the claim, which may be NULL. After a failure the saved limits
 * stay on file for cpufreq_recover(). */
int cpufreq_release(struct cpufreq_claim *claim, struct errmsg *err);

/* Restores every domain whose owner has gone, and leaves the others alone; so it is safe at any
 * time. Goes on past failures, and keeps their records. Returns how many it restored, or -1. */
int cpufreq_recover(const struct cpufreq_paths *paths, struct errmsg *err);

#endif
