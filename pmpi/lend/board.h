/* The board: shared memory through which a job's ranks on one node lend each other cores.
 *
 * Each rank has a seat, and owns some CPUs. On each of those it may post a spare thread. A lender
 * claims another rank's spare threads and moves them to its own CPUs; later it moves them home and
 * gives up the claim. The borrower takes no part in either, so an owner never has to ask for its
 * cores. There are no locks, so a rank that dies or is stopped holds nobody up.
 */
#ifndef WEFT_PMPI_LEND_BOARD_H
#define WEFT_PMPI_LEND_BOARD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/util/cpu_limit.h"
#include "common/util/error.h"
#include "model/balance/lending.h"

/* One rank's view of the board. */
struct board;

/* Binds a thread of a process to one CPU. Returns 0, or -1 with errno set: ESRCH if it is gone. */
typedef int thread_mover(pid_t process, pid_t thread, int cpu);

struct board_member {
    const int *cpus; /* OS numbers below MAX_CPUS; copied */
    int cpu_count;
    int numa_node;
    int ranks; /* expected on this board; 0 if unknown */
    thread_mover *move;
};

/* Takes a seat on the board of that name, which the first to come creates. The last that is
 * expected removes the name, so that nothing is left behind, however the job ends. */
struct board *board_join(const char *name, const struct board_member *member, struct errmsg *err);

/* Ends any loan, gives up the seat, removes the name, and frees the view. */
void board_leave(struct board *board);

/* Whether all the expected ranks have come; if their number is unknown, whether another has. */
bool board_is_full(const struct board *board);

/* Whether another rank may run on this one's CPUs. Such a rank neither lends nor borrows. */
bool board_cpus_are_shared(const struct board *board);

/* How many CPUs the other ranks could lend. */
int board_other_cpus(const struct board *board);

/* For borrowers. `index` counts the rank's own CPUs. */

enum activity {
    ACTIVITY_GONE,
    ACTIVITY_SERIAL,
    ACTIVITY_PARALLEL,
    ACTIVITY_IN_MPI, /* and perhaps only briefly, so it keeps what it has borrowed */
    ACTIVITY_WAITING
};

/* Entering MPI wakes the rank's lenders, for it may be what they are waiting for. */
void board_set_activity(struct board *board, enum activity activity);
void board_set_verdict(struct board *board, enum verdict verdict);

/* Posts the spare thread of a CPU, which must already be bound there; 0 withdraws it. */
void board_post(struct board *board, int index, pid_t thread);
pid_t board_posted(const struct board *board, int index);

/* The spare thread tells when it has work, so that lenders know what their loans are worth. */
void board_spare_starts(struct board *board, int index, uint64_t now_ns);
void board_spare_stops(struct board *board, int index, uint64_t now_ns);
/* Adds work that it could not tell of. Only while it has none. */
void board_spare_worked(struct board *board, int index, uint64_t ns);

/* How many of this rank's threads are on others' CPUs. */
int board_spares_away(const struct board *board);

/* How long this rank's threads have worked on others' CPUs, in loans that have ended. */
uint64_t board_borrowed_ns(const struct board *board);

/* Brings home the threads whose lender has died. */
void board_recall_orphans(struct board *board);

/* For lenders. A rank has one loan at a time, to one borrower, and one thread handles it. */

/* The seat with the best claim to this rank's CPUs, or -1. */
enum bidders {
    BIDDERS_COMPUTING,
    BIDDERS_IN_REGION
};
int board_best_borrower(const struct board *board, enum bidders bidders);

/* Moves as many of that seat's spare threads here as there are CPUs for. Returns how many, which
 * is 0 if other lenders were quicker, or -1 with errno set if the kernel forbids it. */
int board_lend(struct board *board, int seat, uint64_t now_ns);

/* Of the current borrower. */
enum activity board_borrower_activity(const struct board *board);

/* Sleeps while the borrower computes, for at most `ns`. Returns whether it slept all that time. */
bool board_nap(struct board *board, uint64_t ns);

/* What the guests have done here so far. */
struct loan_yield board_yield(const struct board *board, uint64_t now_ns);

/* Sends the guests home, if there are any. Returns the sum of the times that they worked here. */
uint64_t board_reclaim(struct board *board, uint64_t now_ns);

#endif
