/* A preload that makes CLOCK_MONOTONIC run a thousand times slower. Under Valgrind, calls then seem
 * short to Weft, even on a busy machine, and so take the paths that they take without Valgrind. */
#include <dlfcn.h>
#include <stdint.h>
#include <time.h>

#define SLOWDOWN 1000
#define NS_PER_S 1000000000

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*next)(clockid_t, struct timespec *);
    if (!next)
        next = dlsym(RTLD_NEXT, "clock_gettime");
    int result = next(clock, time);
    if (result == 0 && clock == CLOCK_MONOTONIC) {
        int64_t ns = (time->tv_sec * NS_PER_S + time->tv_nsec) / SLOWDOWN;
        *time = (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
    }
    return result;
}
