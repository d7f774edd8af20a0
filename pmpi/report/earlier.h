/* Keeps the report of another run of the same Slurm job from being replaced. */
#ifndef WEFT_PMPI_REPORT_EARLIER_H
#define WEFT_PMPI_REPORT_EARLIER_H

/* Call it before each write of the report. If the file holds such a run's report, the leader
 * renames it, with that run's id in the name, and says so. */
void report_keep_earlier(void);

#endif
