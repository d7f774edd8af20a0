/* The two ways in which a report reaches `world.report_path`. Trouble gives a warning. */
#ifndef WEFT_PMPI_REPORT_FILE_H
#define WEFT_PMPI_REPORT_FILE_H

#include <stdint.h>

#include "pmpi/action.h"

/* Sets `world.report_path` from WEFT_REPORT; to rank 0's, if `world.agreed`. Collective. */
void report_path_choose(void);

/* Says that the report cannot be written, for the reason in errno. */
void report_path_complain(void);

/* Each rank by itself, under a lock on the file, one thread at a time. The file is valid JSON
 * before and after. The first makes it this run's, if it is not yet. The second also adds or renews
 * this rank's line; `ended` is as for report_rank(). */
void live_report_claim(void);
void live_report_update(uint64_t end_ticks, const char *ended);

/* All ranks together: their lines flow up a tree to rank 0, which replaces the file in one step. */
void report_gather(const struct totals *totals, uint64_t end_ticks);

#endif
