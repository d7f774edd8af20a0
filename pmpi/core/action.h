/* The hooks through which an action (prediction, sleeping, frequency control, lending, heartbeats,
 * summaries) takes part in a run. An action defines `const struct action action_NAME`, and is
 * listed in pmpi/intercept/run.c. It may use core/, of which this header includes the usual parts,
 * but no other action.
 *
 * libweft.so links only libc. An action may call whatever in common/, model/ and node/ requires no
 * more than that; anything else, libm included, fails the link.
 */
#ifndef WEFT_PMPI_CORE_ACTION_H
#define WEFT_PMPI_CORE_ACTION_H

#include <stdbool.h>
#include <stdint.h>

#include "common/util/json_writer.h"
#include "model/efficiency/usage.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/counters.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/rank_state.h"
#include "pmpi/core/settings.h"
#include "pmpi/core/world.h"

struct frequency_plan;

/* Call sites are numbered from 0 in order of first use, so numbers differ between ranks. */
#define SITE_LIMIT 2048

enum wait_kind {
    WAIT_SYNCHRONISING, /* a blocking collective that no rank leaves before all have entered */
    WAIT_COLLECTIVE,    /* any other blocking collective, or creating a communicator or window */
    WAIT_MESSAGE,       /* a blocking send, receive or probe */
    WAIT_COMPLETION,    /* the MPI_Wait family and one-sided synchronisation */
    WAIT_POLL,          /* the MPI_Test family and MPI_Iprobe, which return at once */
    WAIT_OTHER          /* file I/O and the like; never counted as slack */
};

/* One call that can wait. Calls that only start a transfer, such as MPI_Isend, call no hook and do
 * not end a phase. */
struct wait {
    enum wait_kind kind;
    unsigned site;    /* below SITE_LIMIT */
    bool main_thread; /* the thread that started MPI */
    uint64_t start_ticks;
    uint64_t phase_ticks; /* the computation before it: since this thread's last such call ended */

    /* For wait_end only. */
    bool begun; /* wait_begin was called for it */
    uint64_t end_ticks;
    uint64_t slack_ticks; /* as estimated by this rank alone */
};

/* One iteration of MPI's progress loop that found nothing to do; see pmpi/core/idle.h. */
struct idle {
    uint64_t start_ticks; /* when the thread entered this MPI call */
    uint64_t now_ticks;
    uint64_t quiet_ticks; /* since MPI last seemed to move data in this call */
    bool polling; /* it is an iteration of the application's loop of polls, which counts as the call
                   */
};

/* The stages of a loop in which the main thread does nothing but poll. */
enum poll_loop_stage {
    POLL_LOOP_BEGUN,
    POLL_LOOP_PAUSED,    /* a poll is about to return nothing, and the loop may never call again */
    POLL_LOOP_COMPLETED, /* a poll has found something */
    POLL_LOOP_ABANDONED  /* the application has gone on without that */
};

/* A blocking collective, after the ranks of its communicator have compared their times. They do so
 * in batches, about every 50 ms, or after each call if calls are rarer. Collectives with less
 * imbalance than this are left out. */
#define RECONCILED_LEAST_IMBALANCE_S 90e-6
struct reconciled {
    uint64_t start_ticks;     /* as in struct wait, to match the two */
    uint64_t slack_ticks;     /* about 0 on the rank that arrived last */
    uint64_t imbalance_ticks; /* the longest time of any rank, minus the shortest */
};

/* Sums over all ranks. */
struct totals {
    double wall_s;
    double mpi_s;
    double slack_s;
    double calls;                         /* without polls */
    double bytes;                         /* sent and received; partly estimated */
    double compute_events[COUNTER_COUNT]; /* outside MPI; NAN unless it works on every rank */
    struct usage_totals usage;
};

/* The calls for which an action's hooks run. Both start at "never". An action that runs in plain
 * report mode must keep them at 50 us or more, since a call that runs a hook costs about 50 ns
 * more.
 */
struct interest {
    uint64_t phase_ticks; /* wait_begin and wait_end, after a phase this long; 0 for every call */
    uint64_t wait_ticks;  /* wait_end alone, for any other call that took this long */
};

/* Any hook may be NULL. Hooks run on the application's threads, and under `world.thread_multiple`
 * on several at once. MPI calls made inside a hook are not timed. A call's time excludes its
 * wait_begin and wait_end hooks. Those two and `idle` may change errno. */
struct action {
    /* At the end of MPI_Init, in every mode but "off". May use world_allreduce() and
     * world_broadcast(). If it returns false, only `stop` and `report_job` are called. */
    bool (*start)(struct interest *interest);

    void (*wait_begin)(const struct wait *wait);
    void (*wait_end)(const struct wait *wait);
    /* After the wait_end of the collective that closed the batch, or of a later one. Only if
     * `world.agreed`. */
    void (*reconciled)(const struct reconciled *collective);

    /* After idle_enable(): on the waiting thread, from 20 us into a timed call. It must not call
     * MPI. Returning true means that it has blocked for a while, and skips
     * the later actions for this iteration. */
    bool (*idle)(const struct idle *idle);

    /* After idle_enable(): `idle` runs between POLL_LOOP_BEGUN and the end of the loop. Each poll
     * in it is also a WAIT_POLL for wait_begin and wait_end. */
    void (*poll_loop)(enum poll_loop_stage stage, const struct wait *wait);

    /* With true before this rank's cores are lent, and with false once they are back. */
    void (*cores_lent)(bool lent);

    /* If `rank_state.follows_plans`: applies the plan for the phase that began at `start_ns`, on
     * CLOCK_MONOTONIC, in place of any earlier one. Returns the time that the change cost. It is
     * called after every call that lasted PHASE_SHORTEST_WAIT_NS or followed a phase, and when an
     * early sample has changed the plan. Calls never overlap, but may come on any thread. */
    int64_t (*follow_plan)(const struct frequency_plan *plan, int64_t start_ns);

    /* At the start of MPI_Finalize, on every rank, so it may use world_allreduce(). `totals` is
     * NULL unless `world.agreed`. Not called if the job ends in any other way. */
    void (*stop)(const struct totals *totals);
    /* After every `stop`: adds keys to this rank's object in the report. */
    void (*report_rank)(struct json_writer *rank);
    /* Adds keys to the report's top level. `totals` is set on rank 0 after every `stop`, if
     * `world.agreed`. Otherwise it is NULL, and the action may still be running on another thread.
     */
    void (*report_job)(struct json_writer *job, const struct totals *totals);
};

#endif
