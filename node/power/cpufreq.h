/* CPU frequency limits, changed in a way that can always be undone.
 *
 * Weft writes scaling_max_freq. To do so a process claims the frequency domain (a cpufreq policy),
 * which locks a file in the state directory, so a domain has one owner at a time on the whole node.
 * The limits are saved there before the first write. The lock is released if its process dies;
 * cpufreq_recover() then restores the limits.
 */
#ifndef WEFT_NODE_POWER_CPUFREQ_H
#define WEFT_NODE_POWER_CPUFREQ_H

#include <stdint.h>

#include <hwloc.h>

#include "common/util/error.h"
#include "model/power/calibration.h"

struct cpufreq_paths {
    const char *sysfs;     /* "/sys", except in tests */
    const char *state_dir; /* writable only by its owner */
};

struct cpufreq_domain {
    int id; /* the same for all of its CPUs */
    char driver[32];
    char governor[32];
    /* From the current minimum, or the lowest useful frequency, up to the current limit. */
    struct frequency_range range;
};

/* Describes the CPU's domain. `cpus`, unless NULL, gets every CPU that would slow down with it:
 * the policy's, and their sibling threads. Fails if the CPU has no cpufreq driver. */
int cpufreq_describe(const char *sysfs, int cpu, struct cpufreq_domain *domain, hwloc_bitmap_t cpus,
                     struct errmsg *err);

bool cpufreq_turbo_is_off(const char *sysfs);

struct cpufreq_claim;

/* Claims the CPU's domain, first restoring what a dead owner left. Returns NULL with errno EBUSY
 * if it has an owner, even in this process. It also fails under a thermal or firmware cap, which
 * hides the limit that would have to be restored. The caller must check that it may slow all of the
 * domain's CPUs. */
struct cpufreq_claim *cpufreq_claim(const struct cpufreq_paths *paths, int cpu, struct errmsg *err);

/* Corrects the claim's range. */
void cpufreq_calibrate(struct cpufreq_claim *claim, const struct calibration *calibration);

/* The domain as it was when claimed. */
const struct cpufreq_domain *cpufreq_claimed(const struct cpufreq_claim *claim);

/* Sets the limit, kept within the domain's range; 0 lifts it. Costs nothing if it is unchanged. */
int cpufreq_limit(struct cpufreq_claim *claim, uint32_t freq_khz, struct errmsg *err);

/* The domain's current frequency according to the kernel, or 0. */
uint32_t cpufreq_current_khz(const struct cpufreq_claim *claim);

/* Restores the limits and frees the claim, which may be NULL. After a failure the saved limits
 * stay on file for cpufreq_recover(). */
int cpufreq_release(struct cpufreq_claim *claim, struct errmsg *err);

/* Restores every domain whose owner has died, and skips the others, so it is safe at any time.
 * Continues after a failure, and keeps those saved limits. Returns how many it restored, or -1. */
int cpufreq_recover(const struct cpufreq_paths *paths, struct errmsg *err);

#endif
