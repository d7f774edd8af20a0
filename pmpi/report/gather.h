/* Writes the final report when all ranks run Weft. */
#ifndef WEFT_PMPI_REPORT_GATHER_H
#define WEFT_PMPI_REPORT_GATHER_H

#include <stdint.h>

#include "pmpi/core/action.h"

/* Collective. The ranks' lines travel up a tree to rank 0, which replaces the file in one step. A
 * failure gives a warning. Returns whether the file was written, on every rank. */
bool report_gather(const struct totals *totals, uint64_t end_ticks);

#endif
