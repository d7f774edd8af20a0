/* The controller module's thread. It is needed because Slurm does not notify plugins when a time
 * limit is near, and because files must not be written under slurmctld's locks. */
#ifndef WEFT_SELECTOR_CTLD_HOUSEKEEPING_H
#define WEFT_SELECTOR_CTLD_HOUSEKEEPING_H

#include <pthread.h>
#include <stdbool.h>

/* The thread calls both functions with the mutex held. They may release it temporarily. */
struct housekeeping {
    pthread_mutex_t *mutex;
    bool (*save)(void); /* writes one file that is due; returns false if none is */
    void (*check)(void);
    int check_period_s;

    pthread_t thread;
    pthread_cond_t wake;
    bool stopping;
};

/* Returns 0 or an error number. */
int housekeeping_start(struct housekeeping *housekeeping);

/* Has save() called soon. Requires the mutex. */
void housekeeping_wake(struct housekeeping *housekeeping);

/* Saves what is due, and joins the thread. Call it without the mutex. */
void housekeeping_stop(struct housekeeping *housekeeping);

#endif
