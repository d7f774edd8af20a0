/* Saves the measurements in case the job ends early. A thread updates this rank's line in the
 * report periodically, and once more when a signal, MPI_Abort or exit() is about to end the
 * process. */
#ifndef WEFT_PMPI_REPORT_CHECKPOINT_H
#define WEFT_PMPI_REPORT_CHECKPOINT_H

#include <stdint.h>

/* Does nothing without `world.report_path`. */
void checkpoint_start(void);

/* Fixes the rank's end time in later updates, while it waits for the other ranks. */
void checkpoint_freeze(uint64_t end_ticks);

/* Requests an update with this `ended`, and waits up to 3 s for it. Safe in a signal handler, and
 * at any time. */
void checkpoint_save(const char *ended);

/* Ends the thread, and restores the default signal handlers. */
void checkpoint_stop(void);

#endif
