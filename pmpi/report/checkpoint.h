/* Saves the measurements in case the job ends early. A thread in each rank publishes the rank's
 * line on its node: periodically, and once more when a signal, MPI_Abort or exit() is about to end
 * the process. One of the node's ranks then writes them all. */
#ifndef WEFT_PMPI_REPORT_CHECKPOINT_H
#define WEFT_PMPI_REPORT_CHECKPOINT_H

#include <stdint.h>

/* Collective if `world.agreed`. Does nothing without `world.report_path`. */
void checkpoint_start(void);

/* Fixes the rank's end time in later updates, while it waits for the other ranks. */
void checkpoint_freeze(uint64_t end_ticks);

/* Requests a last update with this `ended`, and waits up to 3 s for it. Safe in a signal handler,
 * and at any time. */
void checkpoint_save(const char *ended);

/* Ends the thread, and restores the default signal handlers. */
void checkpoint_stop(void);

/* One of these follows checkpoint_stop(). The first is for a run whose final report has been
 * gathered. The second makes the final report of a run without agreement, and does not wait for
 * other ranks to finish. */
void checkpoint_discard(void);
void checkpoint_finish(uint64_t end_ticks);

#endif
