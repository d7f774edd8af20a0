/* Warnings and notes for the report. Each warning is printed by one rank only, and by none under
 * WEFT_PRINT=nothing. */
#ifndef WEFT_PMPI_CORE_NOTES_H
#define WEFT_PMPI_CORE_NOTES_H

#include <stdbool.h>

#include "common/util/json_writer.h"

/* Prints "weft: ..." on standard error once for the whole job, and adds it to the report's `notes`.
 * Call it on every rank that has the problem. Calls after the first with the same `format` are
 * ignored. The leader prints at once; if only other ranks have the warning, the lowest of them
 * prints it at the end. */
#define notes_warn(format, ...) notes_warn_about(format, format, ##__VA_ARGS__)

/* The same for a format that serves several warnings. `topic` is a constant string. */
void notes_warn_about(const char *topic, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void notes_set_silent(bool silent);

/* Adds a note to the report, and prints nothing. */
void notes_add(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints "weft: ..." at once on this rank, and adds nothing to the report. */
void notes_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the warnings that were added before this rank knew that it is the leader. */
void notes_print_pending(void);

/* Collective. Each warning that the leader did not have is printed by the lowest rank that has it.
 */
void notes_reconcile(void);

/* Each adds "notes": all of them to the job, and to a rank those that rank 0 may not have. */
void notes_report_job(struct json_writer *job);
void notes_report_rank(struct json_writer *rank);

#endif
