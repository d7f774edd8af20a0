/* The lines that end a run under WEFT_PRINT=findings: its efficiency, its main finding, and how to
 * see more. */
#ifndef WEFT_PMPI_REPORT_FINDINGS_H
#define WEFT_PMPI_REPORT_FINDINGS_H

#include "pmpi/core/action.h"

/* Collective. `totals` is NULL unless the ranks have finished together. */
void findings_collect(const struct totals *totals, uint64_t end_ticks);

/* On the leader. `has_report` says that the report was written, and `has_link` that the job's id
 * leads to it. */
void findings_print(bool has_report, bool has_link);

#endif
