/* Times one MPI call. This is the hot path: see tests/bench/overhead before changing it. */
#ifndef WEFT_PMPI_MEASURE_MEASURE_H
#define WEFT_PMPI_MEASURE_MEASURE_H

#include <stdbool.h>
#include <stdint.h>

#include "pmpi/core/abi.h"
#include "pmpi/core/action.h"
#include "pmpi/core/thread.h"
#include "pmpi/measure/forward.h"

/* Measuring runs between these. The calling thread becomes the main one. */
void measure_start(struct interest interest);
void measure_stop(void);

/* How many threads have made a timed call. */
int measure_thread_count(void);

/* A wrapper tries this first. If it succeeds, the wrapper makes the call and passes the result
 * through a measure_*_end(). `caller` and `frame` are as for site_find(). */
static inline bool measure_begin(const struct call *call, word caller, const word *frame)
{
    uint64_t now = clock_ticks();
    if (__builtin_expect(now >= self.quick_until_ticks, 0))
        return false;
    self.quick_until_ticks = 0;
    self.start_ticks = now;
    self.call = call;
    self.caller = caller;
    self.frame = frame;
    return true;
}

int measure_end(int result, const word *args);
/* A faster form for a blocking collective over the whole of `comm`. */
int measure_collective_end(int result, const word *args, handle comm);
/* A faster form for a call that sends, receives, posts or waits, and is not a poll. */
int measure_message_end(int result, const word *args, uint64_t most_bytes);

/* If measure_begin() returns false, this makes the call and times it. `next` caches the function to
 * call; `profiling` selects its PMPI_ name. */
int measure_slowly(const struct call *call, const word *args, any_function **next, bool profiling,
                   word caller, const word *frame);

/* Only a status gives the size of a received message, so supply one if the application ignores it.
 */
static inline void status_supply(word *argument, any_status *spare)
{
    if (*argument == mpi.status_ignore)
        *argument = (word)spare;
}

#endif
