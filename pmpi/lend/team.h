/* This rank as a borrower: the size of its OpenMP teams, and the binding of their threads.
 *
 * Where the size is the runtime's choice, teams get two threads for each CPU, from the program's
 * first OpenMP call and for the whole run. To the program that is an ordinary run with more
 * threads. Thread t is bound to the rank's CPU t modulo their number. The second thread on each CPU
 * is its spare thread, which lenders may move.
 *
 * Elastic teams keep their configured size and binding, and get as many spare threads again only
 * for the regions in which that is expected to pay.
 */
#ifndef WEFT_PMPI_LEND_TEAM_H
#define WEFT_PMPI_LEND_TEAM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/balance/lending.h"
#include "pmpi/core/openmp_runtime.h"
#include "pmpi/lend/lend_shm.h"
#include "pmpi/lend/region_sites.h"

enum team_stage {
    STAGE_UNSEEN,  /* lending is off, and the program has not used OpenMP */
    STAGE_SEEN,    /* lending is off, and it has */
    STAGE_UNSIZED, /* lending has started, and the next OpenMP call fixes the size of teams */
    STAGE_SIZED
};

extern atomic_int team_stage __attribute__((visibility("hidden")));

/* Whether an OpenMP call may be passed on without calling anything below. */
static inline bool team_is_off(void)
{
    return team_stage == STAGE_SEEN;
}

/* Both on the thread that started MPI. `shm` and `cpus` must stay valid from one to the other. */
void team_start(struct lend_shm *shm, const int *cpus, int cpu_count);
void team_stop(void);

/* To be called, on any thread, before anything that reads or sets the size of a team. */
enum team_access {
    ACCESS_READS,
    ACCESS_SETS
};
void team_note_access(const struct runtime *runtime, enum team_access kind);

/* The largest default team if Weft has raised that, or 0. */
int team_widened_size(void);

/* The same for elastic teams alone, since their runtime still reports the configured size. */
int team_elastic_bound(void);

/* Says once why this rank cannot borrow. */
void team_warn_of(enum obstacle obstacle);

struct region {
    const struct runtime *runtime;
    struct region_site *site; /* of an elastic team */
    bool is_widened;          /* for this region alone */
    bool was_dynamic;
    int old_blocktime_ms; /* 0 if it was not changed */
    uint64_t start_ticks;
    atomic_int finished; /* threads that have left its body */
};

/* Calls team_note_access(). If it returns true, each of the team's threads must call
 * team_thread_begin() and pass the result to team_thread_end(), and the caller must then call
 * team_region_end(). */
bool team_region_begin(struct region *region, const struct runtime *runtime, const void *body);
void team_region_end(const struct region *region);
int team_thread_begin(const struct region *region);
void team_thread_end(struct region *region, int token);

/* Whether the thread that started MPI is in a parallel region. For that thread only. */
bool team_is_working(void);

struct team_stats {
    enum obstacle obstacle; /* to borrowing */
    int threads;            /* in the largest team; 0 if OpenMP was never used */
    bool widened;
    bool cannot_retire; /* spare threads cost more than they save, but the program may rely on them
                         */
    uint64_t regions;   /* that had spare threads */
    uint64_t cost_ns;   /* estimated, of those threads */
};
struct team_stats team_stats(void);

#endif
