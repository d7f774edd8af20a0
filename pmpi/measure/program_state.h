/* Hashes the parts of the application's state that a computing loop is likely to change. For the
 * thread that started MPI. */
#ifndef WEFT_PMPI_MEASURE_PROGRAM_STATE_H
#define WEFT_PMPI_MEASURE_PROGRAM_STATE_H

#include "pmpi/core/calls.h"

/* The frame of a wrapper that has saved all of its caller's registers. */
struct wrapper_frame {
    const word *bottom, *top;
};

/* Finds this thread's stack. */
void program_state_start(void);

/* Whether the next two functions may be used: a coroutine's stack has unknown bounds. */
bool program_state_is_readable(struct wrapper_frame frame);

/* The registers and the nearest 1 KiB of the stack. Takes about 100 ns. */
uint64_t program_state_near(struct wrapper_frame frame);

/* More of the stack, the static variables of the executable and of the library at `caller`, and the
 * start of each heap object that the registers point to. Takes tens of microseconds. */
uint64_t program_state_far(struct wrapper_frame frame, word caller);

#endif
