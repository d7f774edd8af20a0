#include "model/nap.h"

#include "common/array.h"

/* Data that has begun to move usually goes on. */
#define QUIET_NS 30000
/* Falling asleep and waking cost a few microseconds of CPU. */
#define SHORTEST_NAP_NS 15000
/* MPI may have to pass on other ranks' messages, which nothing here foresees. */
#define LONGEST_NAP_NS 1000000
#define LONGEST_BLIND_NAP_NS 250000
/* The part of the shortest recent wait that is trusted. */
#define TRUSTED_SHARE 0.8
/* Lets the first waits of a run sleep, before anything is earned. */
#define CREDIT_NS 1000000

void nap_history_add(struct nap_history *history, int64_t wait_ns)
{
    history->waits_us[history->count++ % NAP_RECENT] = (uint32_t)MIN(wait_ns / 1000, UINT32_MAX);
}

int64_t nap_history_least_ns(const struct nap_history *history)
{
    uint32_t least_us = UINT32_MAX;
    for (int i = 0; i < NAP_RECENT; i++)
        least_us = MIN(least_us, history->waits_us[i]);
    return (int64_t)least_us * 1000;
}

int64_t nap_length_ns(const struct nap_account *account, const struct nap_wait *wait)
{
    double budget = account->budget_pct / 100;
    if (wait->waited_ns < NAP_PATIENCE_NS || wait->quiet_ns < QUIET_NS ||
        (double)account->late_ns >= budget * (double)wait->run_ns + CREDIT_NS)
        return 0;

    /* The wait's end falls in the middle of a nap on average, so this spends half of the budget. */
    int64_t blind_ns = (int64_t)(budget * (double)(wait->phase_ns + wait->waited_ns));
    int64_t trusted_ns = (int64_t)(TRUSTED_SHARE * (double)wait->least_ns) - wait->waited_ns;
    int64_t nap_ns = MAX(MIN(blind_ns, LONGEST_BLIND_NAP_NS), MIN(trusted_ns / 2, LONGEST_NAP_NS));
    return MAX(nap_ns - account->overhead_ns, SHORTEST_NAP_NS);
}

void nap_account_slept(struct nap_account *account, int64_t asked_ns, int64_t slept_ns)
{
    /* Steps towards the median, which a rare long delay does not move. */
    account->overhead_ns += slept_ns - asked_ns > account->overhead_ns ? 100 : -100;
}

void nap_account_woke_late(struct nap_account *account, int64_t slept_ns)
{
    account->late_ns += slept_ns / 2;
}
