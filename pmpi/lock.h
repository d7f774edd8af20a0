/* The one lock on what a rank's threads measure together. It is never held during an MPI call or
 * a hook, and costs nothing unless several threads may be inside MPI. */
#ifndef WEFT_PMPI_LOCK_H
#define WEFT_PMPI_LOCK_H

#include <pthread.h>

#include "pmpi/world.h"

extern pthread_mutex_t books_mutex;

static inline void books_lock(void)
{
    if (world.thread_multiple)
        pthread_mutex_lock(&books_mutex);
}

static inline void books_unlock(void)
{
    if (world.thread_multiple)
        pthread_mutex_unlock(&books_mutex);
}

#endif
