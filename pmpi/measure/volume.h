/* The bytes that a rank's calls have moved, at no cost to the fast path.
 *
 * The same work must give the same figure, but whether a call takes the fast path depends on its
 * timing. So only calls that always take the slow path are looked at: the large ones, and the first
 * few at each site. A site's other calls are taken to be like the small ones among its first.
 */
#ifndef WEFT_PMPI_MEASURE_VOLUME_H
#define WEFT_PMPI_MEASURE_VOLUME_H

#include "pmpi/measure/slack.h"

/* For each call that took place on the slow path. `timing->bytes` may be 0 for a collective that
 * was brief or had one member. */
void volume_record(const struct timing *timing, const word *args);

/* These may be called on any thread. */
double volume_of_site(const struct site *site);
double volume_total_bytes(void);

/* The number of calls that moved under 16 bytes, under 256, and so on by factors of 16. The last
 * class has no upper limit. */
#define SIZE_CLASSES 7
#define SIZE_CLASS_BITS 4
void volume_count_sizes(uint64_t calls[SIZE_CLASSES]);

#endif
