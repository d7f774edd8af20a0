/* What actions share with each other, with measure/ and with api/. */
#ifndef WEFT_PMPI_CORE_RANK_STATE_H
#define WEFT_PMPI_CORE_RANK_STATE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/criticality/verdict.h"
#include "node/ipc/heartbeat.h"

struct phase_tracker;

struct rank_state {
    /* Every call that can wait and is not a poll adds a beat here, without a lock. Never NULL: it
     * is a private slot unless the heartbeat action has found the node agent's. */
    struct heartbeat_slot *heartbeat;
    const struct heartbeat_status *agent_status; /* NULL without the node agent */
    uint64_t slack_ticks;                        /* so far, over all threads; written by measure/ */

    /* Written by the criticality action. The tracker is NULL if it makes no predictions. */
    _Atomic enum verdict verdict;
    struct phase_tracker *tracker;
    pthread_mutex_t tracker_lock; /* between the main thread and the phase sampler's */

    bool follows_plans; /* the dvfs action has given `tracker` a policy */
};

extern struct rank_state rank_state __attribute__((visibility("hidden")));

/* The prediction for the phase that this rank is computing; safe at any time, on any thread. It is
 * made from history when a wait ends, and may change once, early in the phase. During a wait it is
 * still that of the phase before. */
static inline enum verdict rank_verdict(void)
{
    return atomic_load_explicit(&rank_state.verdict, memory_order_relaxed);
}

#endif
