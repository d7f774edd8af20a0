/* The shared memory through which a job's ranks on one node lend each other cores.
 *
 * Each rank has a slot, and owns some CPUs. On each of those it may offer a spare thread. A lender
 * claims another rank's spare threads and moves them to its own CPUs; later it moves them back to
 * their home CPUs and releases the claim. The borrower takes no part in either step, so an owner
 * never has to ask for its cores. There are no locks, so a rank that dies or is stopped blocks no
 * other.
 */
#ifndef WEFT_PMPI_LEND_LEND_SHM_H
#define WEFT_PMPI_LEND_LEND_SHM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/util/cpu_limit.h"
#include "common/util/error.h"
#include "model/balance/lending.h"

/* One rank's handle on the shared memory. */
struct lend_shm;

/* Binds a thread of a process to one CPU. Returns 0, or -1 with errno set: ESRCH if it is gone. */
typedef int thread_mover(pid_t process, pid_t thread, int cpu);

struct lend_rank {
    const int *cpus; /* OS numbers below MAX_CPUS; copied */
    int cpu_count;
    int numa_node;
    /* Memory that a thread first touches on another NUMA node stays there, so this is not the
     * default. */
    bool across_numa;
    int ranks; /* expected to join; 0 if unknown */
    thread_mover *move;
};

/* Takes a slot in the shared memory of that name, which the first rank creates. The last expected
 * rank removes the name, so that nothing is left behind however the job ends. */
struct lend_shm *lend_shm_join(const char *name, const struct lend_rank *rank, struct errmsg *err);

/* Ends any loan, releases the slot, removes the name, and frees the handle. */
void lend_shm_leave(struct lend_shm *shm);

/* Whether all the expected ranks have joined; if their number is unknown, whether any other has. */
bool lend_shm_is_complete(const struct lend_shm *shm);

/* Whether another rank may run on this one's CPUs. Such a rank neither lends nor borrows. */
bool lend_shm_cpus_are_shared(const struct lend_shm *shm);

/* How many CPUs the other ranks could lend. */
int lend_shm_other_cpus(const struct lend_shm *shm);

/* For borrowers. `index` counts the rank's own CPUs. */

enum activity {
    ACTIVITY_GONE,
    ACTIVITY_SERIAL,
    ACTIVITY_PARALLEL,
    ACTIVITY_IN_MPI, /* perhaps only briefly, so it keeps what it has borrowed */
    ACTIVITY_WAITING
};

/* Entering MPI wakes the rank's lenders, since it may send what they are waiting for. */
void lend_shm_set_activity(struct lend_shm *shm, enum activity activity);
void lend_shm_set_verdict(struct lend_shm *shm, enum verdict verdict);

/* Offers the spare thread of a CPU, which must already be bound there; 0 withdraws it. */
void lend_shm_offer(struct lend_shm *shm, int index, pid_t thread);
pid_t lend_shm_offered(const struct lend_shm *shm, int index);

/* The spare thread records when it works, so that lenders know how much their loans are used. */
void lend_shm_spare_starts(struct lend_shm *shm, int index, uint64_t now_ns);
void lend_shm_spare_stops(struct lend_shm *shm, int index, uint64_t now_ns);
/* Adds work that the thread did not record itself. Only while it is not working. */
void lend_shm_spare_worked(struct lend_shm *shm, int index, uint64_t ns);

/* Whether a rank that could lend to this one is in a long wait. It reads one word. */
bool lend_shm_another_waits(const struct lend_shm *shm);

/* How many of this rank's threads are on others' CPUs. */
int lend_shm_spares_away(const struct lend_shm *shm);

/* How long this rank's threads have worked on others' CPUs, in loans that have ended. */
uint64_t lend_shm_borrowed_ns(const struct lend_shm *shm);

/* Moves the threads whose lender has died back to their home CPUs. */
void lend_shm_recall_orphans(struct lend_shm *shm);

/* For lenders. A rank has one loan at a time, to one borrower, and one thread handles it. */

/* The slot of the rank that should borrow this rank's CPUs, or -1. */
enum borrower_filter {
    BORROWERS_COMPUTING,
    BORROWERS_IN_REGION
};
int lend_shm_best_borrower(const struct lend_shm *shm, enum borrower_filter filter);

/* Moves as many of that slot's spare threads here as there are CPUs for. Returns how many, which is
 * 0 if other lenders were quicker, or -1 with errno set if the kernel forbids it. */
int lend_shm_lend(struct lend_shm *shm, int slot, uint64_t now_ns);

/* Of the current borrower. */
enum activity lend_shm_borrower_activity(const struct lend_shm *shm);

/* Sleeps while the borrower computes, for at most `ns`. Returns whether it slept all that time. */
bool lend_shm_sleep(struct lend_shm *shm, uint64_t ns);

/* How much the borrowed threads have used this rank's CPUs so far. */
struct loan_usage lend_shm_usage(const struct lend_shm *shm, uint64_t now_ns);

/* Moves any borrowed threads back. Returns the sum of the times that they worked here. */
uint64_t lend_shm_reclaim(struct lend_shm *shm, uint64_t now_ns);

#endif
