/* Each thread's state. It is one struct so that the hot path finds all of it with one instruction.
 */
#ifndef WEFT_PMPI_CORE_THREAD_H
#define WEFT_PMPI_CORE_THREAD_H

#include <stdbool.h>
#include <stdint.h>

#include "model/slack/transfer.h"
#include "pmpi/core/attributes.h"
#include "pmpi/core/calls.h"

/* The point-to-point calls in progress; see pmpi/measure/traffic.h. All zero means none. */
struct traffic {
    struct episode episode;
    int blocking_calls; /* since something was posted */
    bool in_flight;     /* something was posted, and has not been waited for */
};

struct thread {
    /* A call that begins before this time takes the fast path, which only times it. It is 0 inside
     * a call and while Weft is not measuring, so one comparison rules out every special case. */
    uint64_t quick_until_ticks;

    /* The call in progress. */
    uint64_t start_ticks; /* 0 if there is none */
    const struct call *call;
    word caller;
    const word *frame;

    uint64_t phase_start_ticks;
    uint64_t mpi_ticks;
    uint64_t empty_poll_end_ticks; /* of the last call, if it was a poll that found nothing */
    struct traffic traffic;
    bool in_weft; /* in Weft's own code, whose calls are not the application's */
    bool is_main;
    bool watches_polls, inspects_polls; /* see pmpi/measure/polling.h */
};

extern WEFT_THREAD_LOCAL struct thread self __attribute__((visibility("hidden")));

/* MPI calls that this thread makes between these two are not timed. They nest: pass the second what
 * the first returned. */
static inline bool untimed_begin(void)
{
    bool was_in_weft = self.in_weft;
    self.in_weft = true;
    self.quick_until_ticks = 0;
    return was_in_weft;
}

static inline void untimed_end(bool was_in_weft)
{
    self.in_weft = was_in_weft;
}

/* Marks the calling thread as the one that started MPI. */
void thread_set_main(void);

/* The call that the main thread is in, and since when; or NULL. Safe on any thread. */
const struct call *main_thread_call(uint64_t *start_ticks);

#endif
