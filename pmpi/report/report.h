/* Writes the measurements in the format of doc/report-format.md. All but report_totals() may be
 * called on any thread while measuring goes on; the figures may then be inconsistent by a call or
 * so. */
#ifndef WEFT_PMPI_REPORT_REPORT_H
#define WEFT_PMPI_REPORT_REPORT_H

#include <stdbool.h>
#include <stdint.h>

#include "pmpi/core/action.h"

#define REPORT_TAIL "]}\n"

/* The start of the first line. It has a fixed length, so it can be changed in place. */
struct report_status {
    int finished;
    uint64_t run;
    int64_t started;
};

#define REPORT_STATUS_BYTES 104

/* At the end of MPI_Init. */
void report_start(void);

/* This world's status, with `finished` ranks finished. */
struct report_status report_status(int finished);

/* `text` holds REPORT_STATUS_BYTES and a NUL. */
void report_status_format(const struct report_status *status, char *text);
bool report_status_parse(const char *text, struct report_status *status);

/* Adds the first line, with its newline. `totals` is NULL unless all ranks have finished. */
void report_write_job(struct json_writer *job, const struct totals *totals);

/* Adds this rank's object. `ended` is NULL once the actions have stopped, and otherwise the value
 * of the key "ended". */
void report_write_rank(struct json_writer *rank, uint64_t end_ticks, const char *ended);

/* Collective. Returns false unless `world.agreed`. */
bool report_totals(struct totals *totals, uint64_t end_ticks);

#endif
