/* How long a waiting rank may sleep before it looks at MPI again.
 *
 * A rank that oversleeps delays whoever needs it. So naps are long only while the wait is shorter
 * than recent waits at the same call. Beyond that they are as long as an account can afford, which
 * earns a small part of the run's time and of the time slept, and pays for each late waking.
 */
#ifndef WEFT_MODEL_NAP_H
#define WEFT_MODEL_NAP_H

#include <stdint.h>

/* Most short waits are over before a nap would be. */
#define NAP_PATIENCE_NS 60000
#define NAP_RECENT 8

/* The last waits at one call site. All zero is empty. */
struct nap_history {
    uint32_t waits_us[NAP_RECENT];
    uint32_t count;
};

void nap_history_add(struct nap_history *history, int64_t wait_ns);

/* How long the next wait there is likely to last at least. */
int64_t nap_history_least_ns(const struct nap_history *history);

struct nap_account {
    double budget_pct;
    int64_t slept_ns;
    int64_t late_ns;     /* by which waking is thought to have delayed this rank, in all */
    int64_t overhead_ns; /* by which a nap usually outlasts what was asked */
};

struct nap_wait {
    int64_t run_ns;
    int64_t waited_ns;
    int64_t quiet_ns; /* since MPI last moved data */
    int64_t least_ns; /* from nap_history_least_ns(), or 0 */
};

/* Returns 0 if the rank should stay awake. */
int64_t nap_length_ns(const struct nap_account *account, const struct nap_wait *wait);

void nap_account_slept(struct nap_account *account, int64_t asked_ns, int64_t slept_ns);

/* MPI had something to do straight after a nap of this length. */
void nap_account_woke_late(struct nap_account *account, int64_t slept_ns);

#endif
