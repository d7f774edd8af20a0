#include "model/power/sleep_policy.h"

#include "common/util/array.h"

/* Data that has begun to move usually goes on. */
#define QUIET_NS 20000
/* A nap must be worth the CPU time of falling asleep and waking. */
#define SHORTEST_NAP_NS 20000
/* MPI may have to pass on other ranks' messages, which nothing here foresees. */
#define LONGEST_NAP_NS 2000000
#define LONGEST_BLIND_NAP_NS 400000
/* The part of a short recent wait that is trusted, if no call is expected to bound the harm. */
#define TRUSTED_SHARE 0.7
/* Faith grows by 1 with each call, up to the first number, and falls by the second without one. */
#define MOST_FAITH 12
#define DISAPPOINTMENT 4

/* The account cannot see all that sleeping costs, such as cold caches. */
#define SPENDABLE_SHARE 0.8
/* With a budget of 1%, a second of waiting earns this many hundredths of delay. So a balanced
 * program, which has little to gain, also has little to lose. */
#define WORTH_OF_WAITING 4
/* Lets the first waits of a run sleep, before anything is earned. */
#define CREDIT_NS 1000000
/* A blind nap may stake this part of the balance, and one that history backs the second. */
#define STAKE 0.1
#define TRUSTED_STAKE 0.3

void sleep_history_add(struct sleep_history *history, int64_t wait_ns, bool called)
{
    history->waits_us[history->count++ % SLEEP_RECENT] = (uint32_t)MIN(wait_ns / 1000, UINT32_MAX);
    if (called)
        history->faith = MIN(history->faith + 1, MOST_FAITH);
    else if (wait_ns > 4 * (int64_t)SLEEP_AFTER_NS)
        history->faith = MAX(history->faith - DISAPPOINTMENT, -MOST_FAITH);
}

struct sleep_outlook sleep_history_outlook(const struct sleep_history *history)
{
    /* The second shortest, since now and then this rank is held up and finds the others there. */
    uint32_t least_us = UINT32_MAX, second_us = UINT32_MAX;
    for (int i = 0; i < SLEEP_RECENT; i++) {
        second_us = MIN(second_us, MAX(least_us, history->waits_us[i]));
        least_us = MIN(least_us, history->waits_us[i]);
    }
    return (struct sleep_outlook){(int64_t)second_us * 1000, history->faith > 0};
}

static double balance_ns(const struct sleep_budget *account, const struct sleep_wait *wait)
{
    double earning_ns = MIN(SPENDABLE_SHARE * (double)wait->run_ns,
                            WORTH_OF_WAITING * (double)(account->waited_ns + wait->waited_ns));
    return account->budget_pct / 100 * earning_ns + CREDIT_NS - (double)account->late_ns;
}

/* Waking takes time even when called, so a rank that cannot afford that gets up by itself. */
static int64_t wished_nap_ns(const struct sleep_wait *wait, double balance)
{
    const struct sleep_outlook *outlook = &wait->outlook;
    if (outlook->will_be_called)
        return balance > CREDIT_NS / 2.0 ? LONGEST_NAP_NS : outlook->least_ns - wait->waited_ns;
    /* A wait that has been short so far is likely to end soon. */
    int64_t blind_ns = MIN(MIN((int64_t)(STAKE * balance), wait->waited_ns), LONGEST_BLIND_NAP_NS);
    double trusted_ns = TRUSTED_SHARE * (double)outlook->least_ns - (double)wait->waited_ns;
    return MAX(blind_ns, (int64_t)MIN(trusted_ns, TRUSTED_STAKE * balance));
}

int64_t sleep_length_ns(const struct sleep_budget *account, const struct sleep_wait *wait)
{
    double balance = balance_ns(account, wait);
    if (wait->waited_ns < SLEEP_AFTER_NS || wait->quiet_ns < QUIET_NS || balance <= 0)
        return 0;
    int64_t sleep_ns = MIN(wished_nap_ns(wait, balance), LONGEST_NAP_NS) - account->overhead_ns;
    return sleep_ns < MAX(SHORTEST_NAP_NS, account->overhead_ns) ? 0 : sleep_ns;
}

void sleep_budget_record(struct sleep_budget *account, int64_t asked_ns, int64_t slept_ns)
{
    account->slept_ns += slept_ns;
    if (slept_ns < asked_ns)
        return;
    /* Steps towards the median, which a rare long delay does not move. */
    account->overhead_ns += slept_ns - asked_ns > account->overhead_ns ? 1000 : -1000;
    account->overhead_ns = MIN(MAX(account->overhead_ns, 0), LONGEST_BLIND_NAP_NS / 4);
}
