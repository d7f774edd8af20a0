/* The kernel's clocks. Needs only libc. Not for model/, which is always told the time. */
#ifndef WEFT_COMMON_UTIL_CLOCK_H
#define WEFT_COMMON_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MS_NS 1000000LL
#define SECOND_NS 1000000000LL

/* 0 if the clock cannot be read, as that of a process which has ended. */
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

static inline double clock_monotonic_s(void)
{
    return seconds_of(clock_read_ns(CLOCK_MONOTONIC));
}

#endif
