/* Time limits of jobs that partners have slowed.
 *
 * Only the job's end time moves, and only when it is near. So the limit that was asked for stays
 * what accounting, a requeue and backfill's early plans go by.
 */
#ifndef WEFT_SELECTOR_CTLD_TIME_EXTENSION_H
#define WEFT_SELECTOR_CTLD_TIME_EXTENSION_H

#include "selector/ctld/alloc_state.h"

#define TIME_EXTENSION_PERIOD_S 10 /* how often grace_grant() is due */

/* Needs the write lock on jobs, and the read lock on nodes. */
void time_extension_apply(const struct alloc_state *allocs);

#endif
