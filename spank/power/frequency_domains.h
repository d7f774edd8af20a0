/* The cpufreq domains of one step, and the ranks that are members of each.
 *
 * A domain is claimed when its first rank joins, and restored when its last rank leaves, so a batch
 * script does not block its own steps. It runs at the highest frequency that any member requests.
 * A domain that extends beyond the step's CPUs is never claimed.
 *
 * Any thread may call these functions, but only one thread at a time for each member.
 */
#ifndef WEFT_SPANK_POWER_FREQUENCY_DOMAINS_H
#define WEFT_SPANK_POWER_FREQUENCY_DOMAINS_H

#include "node/ipc/power_client.h"
#include "node/power/cpufreq.h"

struct frequency_domains;
struct domain_member;

/* The paths and `step_cpus` must outlive the result. NULL if memory runs out. */
struct frequency_domains *frequency_domains_create(struct cpufreq_paths paths,
                                                   struct calibration calibration,
                                                   hwloc_const_bitmap_t step_cpus);
/* Destroy all members first. */
void frequency_domains_destroy(struct frequency_domains *domains);

/* Samples the actual frequency of each lowered domain. Call it a few times a second. */
void frequency_domains_sample(struct frequency_domains *domains);

/* Joins the domains of those `cpus` that belong to the step. NULL if memory runs out. */
struct domain_member *domain_member_create(struct frequency_domains *domains,
                                           hwloc_const_bitmap_t cpus);
/* Accepts NULL. Fails if a limit could not be restored; the saved limit is then kept for a retry.
 */
int domain_member_destroy(struct domain_member *member, struct errmsg *err);

/* 0 requests full speed. */
void domain_member_request(struct domain_member *member, uint32_t freq_khz);

/* Fails, with the reason, if the member can lower none of its domains. */
int domain_member_status(struct domain_member *member, struct power_status *status,
                         struct errmsg *err);

#endif
