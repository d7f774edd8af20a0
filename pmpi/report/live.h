/* Writes the report without communication: each rank updates its own line, under a lock on the
 * file. The file is valid JSON before and after each update. For one thread at a time. A failure
 * gives a warning. */
#ifndef WEFT_PMPI_REPORT_LIVE_H
#define WEFT_PMPI_REPORT_LIVE_H

#include <stdint.h>

/* Replaces the file's content with this run's first line, unless another rank has done so. */
void live_report_claim(void);

/* The same, and then adds or updates this rank's line. `ended` is as for report_write_rank(). */
void live_report_update(uint64_t end_ticks, const char *ended);

#endif
