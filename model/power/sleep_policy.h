/* Chooses how long a waiting rank may sleep before it polls MPI again.
 *
 * A rank that wakes late delays the ranks that depend on it. So it sleeps for long only while
 * the wait is shorter than recent waits at the same call site, or if another rank has been
 * waking it in time. Otherwise a delay budget limits each sleep. The budget grows with run time
 * and waiting time, and each late wake-up is charged to it.
 */
#ifndef WEFT_MODEL_POWER_SLEEP_POLICY_H
#define WEFT_MODEL_POWER_SLEEP_POLICY_H

#include <stdbool.h>
#include <stdint.h>

/* Most short waits end before a sleep would. */
#define SLEEP_AFTER_NS 40000
#define SLEEP_RECENT 8

/* The last waits at one call site. All zero is empty. */
struct sleep_history {
    uint32_t waits_us[SLEEP_RECENT];
    uint32_t count;
    int32_t wake_score; /* above 0 if other ranks usually wake this one in time */
};

/* `woken` is whether another rank signalled the end of the wait in time to wake this one. */
void sleep_history_add(struct sleep_history *history, int64_t wait_ns, bool woken);

/* All zero where nothing is known. */
struct sleep_outlook {
    int64_t least_ns; /* that the wait is likely to last */
    bool expects_wakeup;
};

struct sleep_outlook sleep_history_outlook(const struct sleep_history *history);

struct sleep_budget {
    double budget_pct;
    int64_t waited_ns;      /* in long waits */
    int64_t node_waited_ns; /* the most of that on any rank of the node */
    int64_t late_ns;        /* the caller adds the delay that it is thought to have caused */
    int64_t job_late_ns;    /* the same for the whole job, including frequency control */
    int stages; /* through which a collective passes between nodes; each may add a delay */
    int64_t slept_ns;
    int64_t overhead_ns; /* by which a sleep usually exceeds its requested length */
};

struct sleep_wait {
    int64_t run_ns;
    int64_t waited_ns;
    int64_t quiet_ns; /* since MPI last moved data */
    struct sleep_outlook outlook;
};

/* Returns 0 if the rank should stay awake. */
int64_t sleep_length_ns(const struct sleep_budget *budget, const struct sleep_wait *wait);

void sleep_budget_end_wait(struct sleep_budget *budget, int64_t wait_ns);
void sleep_budget_record(struct sleep_budget *budget, int64_t asked_ns, int64_t slept_ns);

#endif
