/* Helper threads inside a host process, such as slurmstepd or an application. */
#ifndef WEFT_COMMON_UTIL_THREAD_H
#define WEFT_COMMON_UTIL_THREAD_H

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "common/util/fp_traps.h"

/* Like pthread_create(), but the thread has all signals blocked, no floating-point traps, and a
 * name of at most 15 characters. Returns 0 or an error number. */
static inline int thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                               void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    unsigned traps = fp_traps_hold();
    int cause = pthread_create(thread, NULL, run, context);
    fp_traps_restore(traps);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause == 0)
        pthread_setname_np(*thread, name);
    return cause;
}

/* Like pthread_cond_init(), but pthread_cond_timedwait() then takes times on CLOCK_MONOTONIC. */
static inline void condition_init_monotonic(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* Waits for the thread for at most that long, and then lets it run on. Returns whether it ended. */
static inline bool thread_join_within(pthread_t thread, int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
        return true;
    pthread_detach(thread);
    return false;
}

/* Sleeps until the time on CLOCK_MONOTONIC, but returns false as soon as `fd` is readable. It loops
 * because every set*id call in a process interrupts all threads, whatever signals they block. */
static inline bool thread_wait_until(int fd, int64_t deadline_ns)
{
    for (int64_t left_ns; (left_ns = deadline_ns - clock_monotonic_ns()) > 0;) {
        struct timespec left = timespec_of(left_ns);
        if (ppoll(&(struct pollfd){fd, POLLIN, 0}, 1, &left, NULL) > 0)
            return false;
    }
    return true;
}

/* glibc has gettid() only from 2.30. */
static inline pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

#endif
