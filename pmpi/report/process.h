/* What this process has used since the end of MPI_Init, and what Slurm has given its node's ranks.
 * It is read from the kernel only when a report is written. */
#ifndef WEFT_PMPI_REPORT_PROCESS_H
#define WEFT_PMPI_REPORT_PROCESS_H

#include "common/util/json_writer.h"
#include "model/efficiency/advice.h"

/* Before anything else here. */
void process_read_allocation(void);

/* On the thread that started MPI. */
void process_start(void);

/* Ends the measurement, so that Weft's own last work is left out. */
void process_stop(void);

/* These may be called on any thread. */
struct rank_usage process_usage(void);
struct node_share process_node_share(void);

/* Sets the facts that are the same for all ranks. */
void process_describe_node(struct run_facts *facts);

/* Each adds its keys to the report. */
void process_report_job(struct json_writer *job);
void process_report_rank(struct json_writer *rank);

#endif
