/* Keeps what was measured safe from an early end: a thread renews this rank's line in the report
 * now and then, and once more when a signal, MPI_Abort or exit() is about to end the process. */
#ifndef WEFT_PMPI_REPORT_CHECKPOINT_H
#define WEFT_PMPI_REPORT_CHECKPOINT_H

#include <stdint.h>

/* Does nothing without `world.report_path`. */
void checkpoint_start(void);

/* The rank's run has ended at this time, though it may yet wait for the others. */
void checkpoint_freeze(uint64_t end_ticks);

/* Has the line renewed with this `ended`, and waits for that, but not for long. Safe in a signal
 * handler, and at any time. */
void checkpoint_save(const char *ended);

/* Ends the thread, and gives the signals back. */
void checkpoint_stop(void);

#endif
