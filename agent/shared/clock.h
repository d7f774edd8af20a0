/* The clocks of the agent and of the steps that it serves. */
#ifndef WEFT_AGENT_SHARED_CLOCK_H
#define WEFT_AGENT_SHARED_CLOCK_H

#include <errno.h>

#include "common/util/clock.h"

/* Every time is on this clock. Only schedules are laid out on the time of day, so that a step in
 * that cannot stretch a pause. */
static inline int64_t now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* What to add to now_ns() to get the time of day. */
static inline int64_t epoch_offset_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME) - now_ns();
}

static inline void sleep_until(int64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
}

#endif
