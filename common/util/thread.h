/* Helper threads inside a host process, such as slurmstepd or an application. */
#ifndef WEFT_COMMON_UTIL_THREAD_H
#define WEFT_COMMON_UTIL_THREAD_H

#include <pthread.h>
#include <signal.h>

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

#endif
