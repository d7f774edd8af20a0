/* Writes the report without communication between nodes, and without locks. If this node has all
 * the ranks, it writes the report itself. Otherwise it writes its part, and the last node to end
 * joins the parts. For one thread at a time. A failure gives a warning. */
#ifndef WEFT_PMPI_REPORT_LIVE_H
#define WEFT_PMPI_REPORT_LIVE_H

#include "pmpi/report/node_lines.h"

/* Replaces an earlier run's report with this run's first line, and removes that run's parts. */
void live_report_claim(void);

/* Between node_lines_write_begin(), which gave the census, and node_lines_write_end(). */
void live_report_write(const struct node_census *node);

/* Removes this node's part, once the final report has been written. */
void live_report_remove_part(const struct node_census *node);

/* Adds the process's exit status to the report, if the file is still this run's. */
void live_report_set_exit_status(int status);

#endif
