/* The lock on the measurements that a rank's threads share. It is never held during an MPI call or
 * a hook, and is skipped unless several threads may be inside MPI. */
#ifndef WEFT_PMPI_MEASURE_LOCK_H
#define WEFT_PMPI_MEASURE_LOCK_H

#include <pthread.h>

#include "pmpi/core/world.h"

extern pthread_mutex_t measure_mutex; /* in sites.c */

static inline void measure_lock(void)
{
    if (world.thread_multiple)
        pthread_mutex_lock(&measure_mutex);
}

static inline void measure_unlock(void)
{
    if (world.thread_multiple)
        pthread_mutex_unlock(&measure_mutex);
}

#endif
