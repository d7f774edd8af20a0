/* The kernel's clocks. Code in model/ must not use them: it takes the time as an argument. */
#ifndef WEFT_COMMON_UTIL_CLOCK_H
#define WEFT_COMMON_UTIL_CLOCK_H

#include <errno.h>
#include <stdint.h>
#include <time.h>

#define MS_NS 1000000LL
#define SECOND_NS 1000000000LL

/* Returns 0 if the clock cannot be read, such as the CPU clock of a process that has exited. */
static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static inline struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND_NS, .tv_nsec = ns % SECOND_NS};
}

static inline double seconds_of(int64_t ns)
{
    return (double)ns / SECOND_NS;
}

static inline int64_t clock_monotonic_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline double clock_monotonic_s(void)
{
    return seconds_of(clock_monotonic_ns());
}

/* What to add to a time on CLOCK_MONOTONIC to get the time since the epoch. */
static inline int64_t clock_epoch_offset_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME) - clock_monotonic_ns();
}

/* The deadline is on CLOCK_MONOTONIC. Signals do not cut the sleep short. */
static inline void clock_sleep_until(int64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
}

#endif
