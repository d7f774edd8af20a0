/* Runs the actions' `idle` hooks at each turn of MPI's own progress loop that finds nothing to do.
 * pmpi/core/progress_loop.h arranges for those turns to come here. */
#ifndef WEFT_PMPI_CORE_IDLE_H
#define WEFT_PMPI_CORE_IDLE_H

#include <stdbool.h>
#include <stdint.h>

/* Where a turn is noticed. */
enum idle_source {
    IDLE_NOWHERE,
    IDLE_YIELD, /* MPI calls sched_yield() */
    IDLE_UCX,   /* MPI calls ucp_worker_progress() */
    IDLE_ASYNC  /* MPICH calls a function that was given to MPIX_Async_start() */
};

/* For an action's `start`, in mode sleep, dvfs or lend: turns the `idle` hooks on. Returns false if
 * they would never run, and idle_obstacle() then says why. */
bool idle_enable(void);
bool idle_is_enabled(void);
const char *idle_obstacle(void);

/* Whether a turn or a poll that took this long has moved data. */
bool idle_turn_is_busy(uint64_t ticks);

/* For sched_yield(). Returns whether the system call can be skipped. */
bool idle_on_yield(void);

/* For ucp_worker_progress(), which has just handled `events`. */
void idle_on_progress(unsigned events);

void idle_on_async(void);

/* The rest is for progress_loop.c. */

/* What this thread has seen of one source. */
struct idle_turns {
    unsigned count;
    uint64_t least_gap_ticks;
};

/* Counts that source's turns from here on, until idle_probe_end(). */
void idle_probe_begin(enum idle_source from);
struct idle_turns idle_probe_end(void);

/* `turn_ticks` is the length of an empty turn. */
void idle_use(enum idle_source from, uint64_t turn_ticks);
/* `cause` must stay valid. */
void idle_refuse(const char *cause);

/* Whether MPI yields only because Weft has told it to. Its yields then do not reach the kernel. */
void idle_set_yield_is_ours(bool ours);

#endif
