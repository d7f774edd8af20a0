#include "model/nap.h"

#include "common/array.h"

/* Data that has begun to move usually goes on. */
#define QUIET_NS 20000
/* A nap must be worth the CPU time of falling asleep and waking. */
#define SHORTEST_NAP_NS 20000
/* MPI may have to pass on other ranks' messages, which nothing here foresees. */
#define LONGEST_NAP_NS 2000000
#define LONGEST_BLIND_NAP_NS 400000
/* The part of a short recent wait that is trusted. */
#define TRUSTED_SHARE 0.9

/* The account cannot see all that sleeping costs, such as cold caches. */
#define SPENDABLE_SHARE 0.7
/* With a budget of 1%, a second of sleep is worth this many hundredths of delay. So a balanced
 * program, which has little to gain, also has little to lose. */
#define WORTH_OF_SLEEP 4
/* Lets the first waits of a run sleep, before anything is earned. */
#define CREDIT_NS 1000000
/* A blind nap may stake this part of the balance. */
#define STAKE 0.1

void nap_history_add(struct nap_history *history, int64_t wait_ns)
{
    history->waits_us[history->count++ % NAP_RECENT] = (uint32_t)MIN(wait_ns / 1000, UINT32_MAX);
}

/* The second shortest, since now and then this rank is held up and finds the others there. */
int64_t nap_history_least_ns(const struct nap_history *history)
{
    uint32_t least_us = UINT32_MAX, second_us = UINT32_MAX;
    for (int i = 0; i < NAP_RECENT; i++) {
        second_us = MIN(second_us, MAX(least_us, history->waits_us[i]));
        least_us = MIN(least_us, history->waits_us[i]);
    }
    return (int64_t)second_us * 1000;
}

static double balance_ns(const struct nap_account *account, int64_t run_ns)
{
    double earning_ns =
        MIN(SPENDABLE_SHARE * (double)run_ns, WORTH_OF_SLEEP * (double)account->slept_ns);
    /* This lets a rank that has overslept try again in the end. */
    earning_ns = MAX(earning_ns, SPENDABLE_SHARE * (double)run_ns / 4);
    return account->budget_pct / 100 * earning_ns + CREDIT_NS - (double)account->late_ns;
}

int64_t nap_length_ns(const struct nap_account *account, const struct nap_wait *wait)
{
    double balance = balance_ns(account, wait->run_ns);
    if (wait->waited_ns < NAP_PATIENCE_NS || wait->quiet_ns < QUIET_NS || balance <= 0)
        return 0;
    /* A wait that has been short so far is likely to end soon. */
    int64_t blind_ns = MIN(MIN((int64_t)(STAKE * balance), wait->waited_ns), LONGEST_BLIND_NAP_NS);
    int64_t trusted_ns = (int64_t)(TRUSTED_SHARE * (double)wait->least_ns) - wait->waited_ns;
    int64_t nap_ns = MAX(blind_ns, MIN(trusted_ns, LONGEST_NAP_NS)) - account->overhead_ns;
    return nap_ns < MAX(SHORTEST_NAP_NS, account->overhead_ns) ? 0 : nap_ns;
}

void nap_account_slept(struct nap_account *account, int64_t asked_ns, int64_t slept_ns)
{
    account->slept_ns += slept_ns;
    /* Steps towards the median, which a rare long delay does not move. */
    account->overhead_ns += slept_ns - asked_ns > account->overhead_ns ? 500 : -500;
    account->overhead_ns = MIN(MAX(account->overhead_ns, 0), LONGEST_BLIND_NAP_NS / 4);
}

void nap_account_woke_late(struct nap_account *account, int64_t slept_ns)
{
    account->late_ns += slept_ns / 2;
}
