/* Extra time for jobs that partners have slowed.
 *
 * Only the job's end time is moved, and only when it is near. Accounting, requeueing and backfill's
 * early plans therefore still use the time limit that the user requested.
 */
#ifndef WEFT_SELECTOR_CTLD_TIME_EXTENSION_H
#define WEFT_SELECTOR_CTLD_TIME_EXTENSION_H

#include "selector/ctld/alloc_state.h"

#define TIME_EXTENSION_PERIOD_S 10 /* how often to call time_extension_apply() */

/* Requires slurmctld's job write lock and node read lock. */
void time_extension_apply(const struct alloc_state *allocs);

#endif
