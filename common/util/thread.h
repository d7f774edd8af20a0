/* Helper threads inside a host process, such as slurmstepd or an application. */
#ifndef WEFT_COMMON_UTIL_THREAD_H
#define WEFT_COMMON_UTIL_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Like pthread_create(), but the thread has all signals blocked, and a name of at most 15
 * characters. Returns 0 or an error number. */
static inline int thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                               void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, context);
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

/* glibc has gettid() only from 2.30. */
static inline pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

#endif
