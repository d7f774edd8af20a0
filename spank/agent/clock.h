/* The clocks of the agent and of the steps that it serves. */
#ifndef WEFT_SPANK_AGENT_CLOCK_H
#define WEFT_SPANK_AGENT_CLOCK_H

#include <errno.h>
#include <stdint.h>
#include <time.h>

#define MS_NS 1000000LL
#define SECOND_NS 1000000000LL

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

/* Every time is on this clock. Only schedules are laid out on the time of day, so that a step in
 * that cannot stretch a pause. */
static inline int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* What to add to now_ns() to get the time of day. */
static inline int64_t epoch_offset_ns(void)
{
    return clock_ns(CLOCK_REALTIME) - now_ns();
}

static inline struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND_NS, .tv_nsec = ns % SECOND_NS};
}

static inline double seconds_of(int64_t ns)
{
    return (double)ns / SECOND_NS;
}

static inline void sleep_until(int64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
}

#endif
