/* Times one MPI call. This is the hot path: see tests/bench/overhead before changing it. */
#ifndef WEFT_PMPI_MEASURE_H
#define WEFT_PMPI_MEASURE_H

#include <stdbool.h>
#include <stdint.h>

#include "pmpi/abi.h"
#include "pmpi/slack.h"
#include "pmpi/symbols.h"

struct thread {
    /* A call that begins before this time needs nothing but timing. It is 0 inside a call and
     * while Weft is not measuring, so one comparison rules out every special case. */
    uint64_t quick_until_ticks;

    /* The call in progress. */
    uint64_t start_ticks; /* 0 if there is none */
    const struct call *call;
    word caller;
    const word *frame;

    uint64_t phase_start_ticks;
    uint64_t calls;
    uint64_t mpi_ticks;
    uint64_t vain_poll_end_ticks; /* of the last call, if it was a poll that found nothing */
    struct traffic traffic;
    bool in_weft; /* in Weft's own code, whose calls are not the application's */
    bool is_main;
};

extern WEFT_THREAD_LOCAL struct thread self __attribute__((visibility("hidden")));

/* MPI calls that this thread makes between these are not the application's. They nest: pass the
 * second what the first returned. */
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

/* Measuring runs between these. The calling thread becomes the main one. */
void measure_start(struct interest interest);
void measure_stop(void);

/* How many threads have made a timed call. */
int measure_thread_count(void);

/* The call that the main thread is in, and since when; or NULL. Safe on any thread. */
const struct call *measure_call_in_progress(uint64_t *start_ticks);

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
/* The same, quicker, for a blocking collective over the whole of `comm`. */
int measure_collective_end(int result, const word *args, handle comm);
/* And for a call that sends, receives, posts or waits, and is not a poll. */
int measure_message_end(int result, const word *args, uint64_t most_bytes);

/* Otherwise this does it all. `next` caches the function to call; `profiling` asks for PMPI_. */
int measure_slowly(const struct call *call, const word *args, any_function **next, bool profiling,
                   word caller, const word *frame);

/* Only a status tells how much a receive brought, so lend one where the application has none. */
static inline void status_supply(word *argument, any_status *spare)
{
    if (*argument == mpi.status_ignore)
        *argument = (word)spare;
}

#endif
