/* Gives jobs the extra time that model/sched/extra_time.h says they have earned.
 *
 * The job's time limit is raised as `scontrol update` would raise it, but only when the end is
 * near: most jobs never need the time, and backfill should not plan with it. All these functions
 * require slurmctld's job write lock.
 */
#ifndef WEFT_SELECTOR_CTLD_TIME_EXTENSION_H
#define WEFT_SELECTOR_CTLD_TIME_EXTENSION_H

#include "selector/ctld/alloc_state.h"

#define TIME_EXTENSION_PERIOD_S 10 /* how often to call time_extension_apply() */

/* Whether time_extension_apply() may have anything to do. The job read lock is enough for this. */
bool time_extension_is_due(const struct alloc_state *allocs, const struct profiles *profiles,
                           double max_pct);

/* `max_pct` is weft_grace. Also requires the configuration, node and partition read locks. */
void time_extension_apply(const struct alloc_state *allocs, const struct profiles *profiles,
                          double max_pct);

/* Records what the job and its partners have earned. Call it before the job leaves `allocs`. */
void time_extension_settle(const struct alloc_state *allocs, const struct profiles *profiles,
                           job_record_t *job);

/* Takes the extra time out of the limit of a job that has ended, because it may be requeued. */
void time_extension_withdraw(job_record_t *job);

#endif
