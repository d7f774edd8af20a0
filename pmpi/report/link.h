/* Leaves a link by which `weft report JOBID` finds the report. A thread makes it, so a home
 * directory that does not answer cannot hold up the job. */
#ifndef WEFT_PMPI_REPORT_LINK_H
#define WEFT_PMPI_REPORT_LINK_H

#include <stdbool.h>

/* Does nothing except on the leader of a Slurm job that writes a report. */
void report_link_start(void);

/* Waits for at most a second. Returns whether there is a link. */
bool report_link_finish(void);

#endif
