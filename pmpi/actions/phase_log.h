/* Writes this rank's phases to a file, for `weft model`. A failure gives a warning, and ends the
 * recording. */
#ifndef WEFT_PMPI_ACTIONS_PHASE_LOG_H
#define WEFT_PMPI_ACTIONS_PHASE_LOG_H

#include "model/criticality/phase.h"

/* Times in the file count from `origin_ns`. */
void phase_log_open(const char *directory, int64_t origin_ns);

/* These do nothing unless a file is open. */
void phase_log_add(const struct phase *phase);
void phase_log_close(void);

#endif
