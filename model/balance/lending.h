/* The decisions in lending cores: whose team gets spare threads, who borrows, and when to stop.
 *
 * A rank borrows by having spare threads, which share its own cores until a waiting rank moves them
 * to its cores. Under "lend" a team's size is fixed before the program can see it. Under "elastic"
 * only its bound is, and each region has either the configured size or twice that.
 */
#ifndef WEFT_MODEL_BALANCE_LENDING_H
#define WEFT_MODEL_BALANCE_LENDING_H

#include <stdbool.h>
#include <stdint.h>

#include "model/criticality/verdict.h"

/* Why a rank does not lend, or does not borrow. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NO_SHM,
    OBSTACLE_ALONE,
    OBSTACLE_UNBOUND,
    OBSTACLE_NO_IDLE,
    OBSTACLE_OTHER_THREADS,
    OBSTACLE_WAITS_IN_REGION,
    OBSTACLE_NOT_PERMITTED,
    OBSTACLE_UNPAID,
    OBSTACLE_NO_OPENMP,
    OBSTACLE_EARLY,
    OBSTACLE_VARIABLE,
    OBSTACLE_EXPLICIT,
    OBSTACLE_THREAD_LIMIT,
    OBSTACLE_NESTED,
    OBSTACLE_ODD_DEFAULT,
    OBSTACLE_FEW_CPUS,
    OBSTACLE_NARROWED,
    OBSTACLE_FIXED_TEAMS,
    OBSTACLE_THREAD_DATA
};

/* The report's key for an obstacle, and its explanation. Both are NULL for OBSTACLE_NONE. */
const char *obstacle_name(enum obstacle obstacle);
const char *obstacle_text(enum obstacle obstacle);

/* What is known at a program's first OpenMP call. */
struct team_facts {
    int own_cpus;
    int other_cpus; /* of the job's other ranks on this node */
    int default_threads;
    int thread_limit;
    bool variable_set; /* OMP_NUM_THREADS */
    bool count_set;    /* by omp_set_num_threads() */
    bool used_early;   /* before MPI_Init */
    bool nested;
    bool fixed_teams; /* OMP_DYNAMIC=false */
};

/* Sets *threads to the default team size for the whole run, which exceeds `default_threads` only
 * where the OpenMP standard leaves the choice to the runtime. Returns why it does not. */
enum obstacle team_size_choose(const struct team_facts *facts, int *threads);

/* The same for elastic teams, where *threads is their bound. */
enum obstacle elastic_bound_choose(const struct team_facts *facts, int *threads);

/* A shorter region never gains from another core. */
#define ELASTIC_SHORTEST_REGION_NS 200000

/* Whether to widen a region that would take `region_ns` as configured. */
bool elastic_widens(uint64_t region_ns, enum verdict verdict, bool another_waits);

/* The estimated time that a rank loses to spare threads: to time-sharing its cores in every region,
 * and to waking them in the regions for which they were on other cores. */
uint64_t team_cost_ns(uint64_t regions, uint64_t regions_away);

/* Whether spare threads have cost a rank noticeably more than they saved it. */
bool team_is_a_loss(uint64_t cost_ns, uint64_t saved_ns, uint64_t elapsed_ns);

/* A rank that could borrow, as a lender sees it. */
struct borrower_candidate {
    enum verdict verdict;
    bool near;        /* on the lender's NUMA node */
    bool in_region;   /* has work for a core right now */
    int home_threads; /* spare threads that no lender has claimed */
};

bool candidate_is_better(const struct borrower_candidate *candidate,
                         const struct borrower_candidate *other);

/* How long a rank waits before it lends. */
int64_t lending_delay_ns(enum verdict verdict);

/* Between a waiting rank's searches for a borrower among the node's `ranks`. A search reads a cache
 * line that each working rank writes, so together they must not grow more frequent with the node.
 */
uint64_t lending_search_interval_ns(int ranks);

/* A borrower wakes its lenders when it enters MPI. The streak counts how many consecutive waits at
 * one call site have ended that way, and starts at 0. */
uint8_t lending_streak_after(uint8_t streak, bool woken_by_borrower);

/* How long a lender that has waited for `waited_ns` may sleep before it polls MPI again. Each poll
 * takes the core from the borrowed thread for some microseconds. */
uint64_t lending_sleep_ns(uint64_t waited_ns, uint8_t streak);

/* The use of a loan so far, summed over its borrowed threads. */
struct loan_usage {
    int threads;
    uint64_t used_ns; /* in which they worked */
    uint64_t wakings; /* for a new region */
};

/* The time that it has saved the borrower: negative if the regions are too short to be worth waking
 * another core for. */
int64_t loan_worth_ns(const struct loan_usage *usage);

/* Whether it has cost enough to be ended before the wait ends. */
bool loan_is_harmful(const struct loan_usage *usage);

/* Limits the time that a lender wastes on unused loans to a small part of the run. Start with all
 * zero. */
struct loan_budget {
    int64_t net_loss_ns; /* what loans have cost beyond their use */
    uint64_t updated_ns;
};

bool loan_budget_allows(struct loan_budget *budget, uint64_t now_ns);
void loan_budget_record(struct loan_budget *budget, int64_t worth_ns, uint64_t cost_ns);

/* Watches whether a waiting rank's other threads use its cores. All zero is a rank that has not
 * been watched, and so may not lend yet. */
struct thread_activity {
    int64_t quiet_ns;
    int64_t watched_ns, running_ns; /* over the whole run */
};

/* Records that they ran for `others_ns` during `elapsed_ns`. Returns whether the cores are free. */
bool thread_activity_is_quiet(struct thread_activity *activity, int64_t others_ns,
                              uint64_t elapsed_ns);

/* Whether they have really used the cores, as opposed to not having been watched for long enough.
 */
bool thread_activity_is_busy(const struct thread_activity *activity);

#endif
