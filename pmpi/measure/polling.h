/* Finds loops in which the application waits by polling, and runs the actions' idle hooks in them.
 * See model/power/poll_loop.h. It does nothing unless idle_enable() has succeeded, and only for the
 * thread that started MPI. */
#ifndef WEFT_PMPI_MEASURE_POLLING_H
#define WEFT_PMPI_MEASURE_POLLING_H

#include "pmpi/measure/forward.h"
#include "pmpi/measure/program_state.h"

/* A thread that polls again within this part of `brief_ticks` is doing next to nothing else. */
#define POLL_GAP_DIVISOR 16

/* After the actions have started. */
void polling_start(void);
void polling_stop(void);

/* If `self.watches_polls`, for each poll that has found nothing outside an inspection. `first` is
 * whether the call before it was anything else. Sets `self.inspects_polls` if one is due. */
void polling_note_empty(bool first, uint64_t end_ticks);

/* While `self.inspects_polls`, every call must take the slow path, and call these. */

/* First of all. Returns whether the call is a poll that follows the last one closely. */
bool polling_enter(const struct call *call, uint64_t entered_ticks);

/* When the real function has returned `result`. If that was an empty poll of a waiting loop, this
 * may block, and may repeat it. Returns the last result. */
int polling_continue(int result, any_function *function, const word *args,
                     struct wrapper_frame frame);

/* Last of all. */
void polling_leave(void);

#endif
