/* Writes the measurements in the format of doc/report-format.md. All but report_totals() may be
 * called on any thread while measuring goes on; the figures may then be inconsistent by a call or
 * so. */
#ifndef WEFT_PMPI_REPORT_REPORT_H
#define WEFT_PMPI_REPORT_REPORT_H

#include <stdbool.h>
#include <stdint.h>

#include "common/report/status.h"
#include "pmpi/core/action.h"

/* Follows the status. Its value is null until live_report_set_exit_status() overwrites it. */
#define REPORT_EXIT_KEY "\"exit_status\":"

/* At the end of MPI_Init. Collective if `world.agreed`. */
void report_start(void);

/* Slurm's ids, as they were at the start; "" where there is none. */
const char *report_job_id(void);
const char *report_step_id(void);

struct rank_time report_rank_time(uint64_t end_ticks);

/* This world's status, with `finished` ranks finished. */
struct report_status report_status(int finished);

/* Adds the first line, with its newline. `totals` is NULL unless all ranks have finished together.
 * `has_parts` says that more ranks may be in the report's parts. */
void report_write_job(struct json_writer *job, const struct totals *totals, int finished,
                      bool has_parts);

/* The number of call sites that a rank of this job lists. */
int report_site_limit(void);

/* Adds this rank's object. `ended` is NULL once the actions have stopped, and otherwise the value
 * of the key "ended". */
void report_write_rank(struct json_writer *rank, uint64_t end_ticks, const char *ended,
                       int site_limit);

/* Collective. Returns false unless `world.agreed`. */
bool report_totals(struct totals *totals, uint64_t end_ticks);

#endif
