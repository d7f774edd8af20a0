/* Time limits of jobs that partners have slowed.
 *
 * Only the job's end time moves, and only when it is near. So the limit that was asked for stays
 * what accounting, a requeue and backfill's early plans go by.
 */
#ifndef WEFT_SELECTOR_GRACE_H
#define WEFT_SELECTOR_GRACE_H

#include "selector/books.h"

#define GRACE_PERIOD_S 10 /* how often grace_grant() is due */

/* Needs the write lock on jobs, and the read lock on nodes. */
void grace_grant(const struct books *books);

#endif
