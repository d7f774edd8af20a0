#include "selector/ctld/housekeeping.h"

#include <time.h>

#include "common/util/thread.h"

static void *run(void *argument)
{
    struct housekeeping *housekeeping = argument;
    struct timespec next_check = {0};
    pthread_mutex_lock(housekeeping->mutex);
    for (;;) {
        if (housekeeping->save())
            continue;
        if (housekeeping->stopping)
            break;
        if (pthread_cond_timedwait(&housekeeping->wake, housekeeping->mutex, &next_check) != 0) {
            next_check.tv_sec = time(NULL) + housekeeping->check_period_s;
            housekeeping->check();
        }
    }
    pthread_mutex_unlock(housekeeping->mutex);
    return NULL;
}

int housekeeping_start(struct housekeeping *housekeeping)
{
    housekeeping->stopping = false;
    pthread_cond_init(&housekeeping->wake, NULL);
    return thread_start(&housekeeping->thread, "weft-housekeep", run, housekeeping);
}

void housekeeping_wake(struct housekeeping *housekeeping)
{
    pthread_cond_signal(&housekeeping->wake);
}

void housekeeping_stop(struct housekeeping *housekeeping)
{
    pthread_mutex_lock(housekeeping->mutex);
    housekeeping->stopping = true;
    housekeeping_wake(housekeeping);
    pthread_mutex_unlock(housekeeping->mutex);
    pthread_join(housekeeping->thread, NULL);
    pthread_cond_destroy(&housekeeping->wake);
}
