/* The frequency domains of one step, and the ranks that have a say in each.
 *
 * A domain is claimed when its first rank joins, and restored when its last has left. So a batch
 * script does not hold what its steps need. It runs at the highest frequency that any of its ranks
 * asks for, and is never claimed if it reaches beyond the step's CPUs.
 *
 * Any thread may call these, but only one at a time for each member.
 */
#ifndef WEFT_SPANK_POWER_DOMAINS_H
#define WEFT_SPANK_POWER_DOMAINS_H

#include "node/ipc/power_client.h"
#include "node/power/cpufreq.h"

struct domains;
struct member;

/* The paths and `step_cpus` must outlast it. Returns NULL without memory. */
struct domains *domains_create(struct cpufreq_paths paths, hwloc_const_bitmap_t step_cpus);
/* Every member must have left. */
void domains_destroy(struct domains *domains);

/* Compares the lowered domains' frequencies with their limits. Call it a few times a second. */
void domains_sample(struct domains *domains);

/* Joins the domains of those `cpus` that are the step's. Returns NULL without memory. */
struct member *member_join(struct domains *domains, hwloc_const_bitmap_t cpus);
/* Accepts NULL. Fails if a limit could not be restored; its record is then kept for a retry. */
int member_leave(struct member *member, struct errmsg *err);

/* 0 is full speed. */
void member_wish(struct member *member, uint32_t freq_khz);

/* Fails, with the reason, if the member can lower none of its domains. */
int member_status(struct member *member, struct power_status *status, struct errmsg *err);

#endif
