/* How actions (prediction, sleeping, frequency control, lending, heartbeats, summaries) take part
 * in a run. An action defines `const struct action action_NAME`, and its makefile fragment has
 *
 *     PMPI_ACTIONS += NAME
 *     pmpi_libweft_la_SOURCES += pmpi/NAME.c
 *
 * libweft.so links libc alone. An action may call whatever in common/, model/ and node/ needs no
 * more than that; anything else, libm included, fails the link.
 */
#ifndef WEFT_PMPI_ACTION_H
#define WEFT_PMPI_ACTION_H

#include <stdbool.h>
#include <stdint.h>

#include "common/job/options.h"
#include "common/util/json_writer.h"
#include "pmpi/clock.h"
#include "pmpi/counters.h"
#include "pmpi/world.h"

/* Marks a symbol that libweft.so exports, such as weft_* or an interposed sched_yield. It can be
 * called in any process that the preload reaches, whether or not MPI ever starts there. */
#define WEFT_EXPORT __attribute__((visibility("default")))

/* Thread-local storage that costs one instruction to reach. Keep it to a few words. */
#define WEFT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The definition of `name` that libweft.so hides, even in a library that was loaded late and
 * privately; or NULL. Slow: keep the answer. */
void *symbol_next(const char *name);

/* Call sites are numbered from 0 in order of first use, so numbers differ between ranks. */
#define SITE_LIMIT 2048

enum wait_kind {
    WAIT_SYNCHRONISING, /* a blocking collective that nobody leaves before all have come */
    WAIT_COLLECTIVE,    /* any other blocking collective, or making a communicator or window */
    WAIT_MESSAGE,       /* a blocking send, receive or probe */
    WAIT_COMPLETION,    /* the MPI_Wait family and one-sided synchronisation */
    WAIT_POLL,          /* the MPI_Test family and MPI_Iprobe, which return at once */
    WAIT_OTHER          /* file I/O, and the like: never counted as slack */
};

/* One call that can wait. Calls that only start something, as MPI_Isend does, reach no hook and
 * do not end a phase. */
struct wait {
    enum wait_kind kind;
    const char *call; /* "MPI_Allreduce" */
    unsigned site;    /* below SITE_LIMIT */
    bool main_thread; /* the thread that started MPI */
    uint64_t start_ticks;
    uint64_t phase_ticks; /* the computation before it: since this thread's last such call ended */
    /* This thread's running totals, short calls included; in wait_end, this call too. */
    uint64_t calls;
    uint64_t mpi_ticks;
    /* A reading that the core took just now for its own use, or NULL. It takes one before a call
     * that follows 200 us of computation, and after one that lasted 100 us. */
    const struct counters *counters;

    /* For wait_end only. */
    bool begun; /* wait_begin was called for it */
    uint64_t end_ticks;
    uint64_t slack_ticks; /* as estimated by this rank alone */
    bool will_settle;     /* a collective that `settled` may later tell more about */
};

/* A blocking collective, after the ranks of its communicator have compared their times. That
 * happens in batches, about every 50 ms or after each call if those are rarer. Collectives that
 * took under about 2 us on every rank are left out. */
struct settled {
    enum wait_kind kind;
    unsigned site;
    uint64_t start_ticks;     /* as in struct wait, to match the two */
    uint64_t ticks;           /* this rank's time in the call */
    uint64_t slack_ticks;     /* about 0 on the rank that came last */
    uint64_t imbalance_ticks; /* the longest less the shortest time of any rank */
    int ranks;                /* in the communicator */
};

/* Over all ranks. */
struct totals {
    double wall_s; /* the longest */
    double rank_s; /* the sum of the ranks' wall times; the rest are sums too */
    double mpi_s;
    double slack_s;
    double max_compute_s;                 /* the most that one rank spent outside MPI */
    double compute_events[COUNTER_COUNT]; /* outside MPI; NAN unless it works on every rank */
};

/* Which calls an action wants to hear of. Both start at "never". An action that runs in plain
 * report mode must keep them at 50 us or more: a call that reaches a hook costs about 50 ns more.
 */
struct interest {
    uint64_t phase_ticks; /* wait_begin and wait_end, after a phase this long; 0 for every call */
    uint64_t wait_ticks;  /* wait_end alone, for any other call that took this long */
};

/* Every hook but `start` may be NULL. Hooks run on the application's threads, in the order of
 * PMPI_ACTIONS, and under `world.thread_multiple` on several at once. MPI calls made inside a hook
 * are not timed. A call's time excludes its hooks. */
struct action {
    /* Just before the real MPI_Init, in every mode but "off": the place to set MPI's variables.
     * Of `world`, only `modes` and `abi` are known. */
    void (*prepare)(void);
    /* At the end of MPI_Init, in every mode but "off". Returns whether the action takes part; if
     * not, no other hook but `stop` is called. May use world_allreduce() and its kin. */
    bool (*start)(struct interest *interest);

    void (*wait_begin)(const struct wait *wait);
    void (*wait_end)(const struct wait *wait);
    /* After the wait_end of the collective that closed the batch. Only if `world.agreed`. */
    void (*settled)(const struct settled *collective);

    /* At the start of MPI_Finalize, on every rank, whatever `start` returned: so this is the place
     * to sum or compare figures with world_allreduce(). `totals` is NULL unless `world.agreed`.
     * Not called if the job ends in any other way. */
    void (*stop)(const struct totals *totals);
    /* After every `stop`: add keys to this rank's object in the report. */
    void (*report_rank)(struct json_writer *rank);
    /* Then on rank 0, if `world.agreed`: add keys to the report's top level. The core writes
     * "criticality": null unless an action has written that key. */
    void (*report_job)(struct json_writer *job, const struct totals *totals);
};

/* When the calling thread entered the timed MPI call that it is in, or 0 if it is in none. A few
 * instructions; safe at any time, on any thread. */
uint64_t wait_start_ticks(void);

/* The same for the thread that started MPI, as seen from any other. */
uint64_t main_wait_start_ticks(void);

/* From now on, every call that can wait and is not a poll adds 1 to *counter, without a lock.
 * NULL ends that. */
void beats_redirect(uint64_t *counter);

/* The calling thread's running totals: timed calls, and the time inside them. */
void thread_totals(uint64_t *calls, uint64_t *mpi_ticks);

/* This rank's slack so far, over all its threads. */
uint64_t rank_slack_ticks(void);

#endif
