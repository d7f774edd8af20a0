/* Keeps a protected job within its protection target by pausing and throttling its partners, and
 * partitions the caches between isolated jobs. */
#ifndef WEFT_AGENT_PROTECTION_H
#define WEFT_AGENT_PROTECTION_H

#include "agent/job_table.h"

struct protection;

/* Returns the protection that the running jobs need, or NULL if they need none. That is `current`
 * if it still fits; otherwise `current`, which may be NULL, is destroyed. Call it after every
 * job_table_update(). The agent and the table must outlive the result. */
struct protection *protection_update(struct protection *current, const struct agent *agent,
                                     const struct job_table *table);

/* Restores all controls. Accepts NULL. */
void protection_destroy(struct protection *protection);

/* False for NULL, and for a protection that only partitions the caches. */
bool protection_has_target(const struct protection *protection);

/* Whether a running job has a protection target, but its progress cannot be measured yet. */
bool protection_is_pending(const struct job_table *table);

/* Enforces the target until the partners next run, which is within two frames. */
void protection_step(struct protection *protection);

#endif
