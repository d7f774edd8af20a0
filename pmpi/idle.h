/* Calls from inside MPI's own waiting loop, each time that it finds nothing to do.
 *
 * Open MPI can be told to call sched_yield() there, and any MPI that is built on UCX calls
 * ucp_worker_progress(). libweft.so interposes both. With another MPI the hooks never run.
 */
#ifndef WEFT_PMPI_IDLE_H
#define WEFT_PMPI_IDLE_H

#include <stdbool.h>
#include <stdint.h>

/* Hooks run in this order, until one has used the turn. */
enum idle_user {
    IDLE_DVFS,
    IDLE_LEND,
    IDLE_SLEEP,
    IDLE_USERS
};

struct idle {
    uint64_t start_ticks; /* when the thread entered this MPI call; tells one call from the next */
    uint64_t now_ticks;
    uint64_t quiet_ticks; /* since MPI last seemed to move data in this call */
};

/* Runs on the waiting thread, from 20 us into a timed call, and must not call MPI. Returns whether
 * it has used the turn, by blocking for a while. errno is restored afterwards. */
typedef bool idle_hook(const struct idle *idle);

/* For an action's `start`, in mode sleep, dvfs or lend. Returns false if this MPI is known to give
 * no such calls. */
bool idle_subscribe(enum idle_user user, idle_hook *hook);

#endif
