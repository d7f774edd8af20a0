#include "model/power/sleep_policy.h"

#include "common/util/array.h"

/* Stay awake this long after MPI last moved data, since more usually follows. */
#define QUIET_NS 20000
/* A shorter sleep saves less CPU time than sleeping and waking cost. */
#define MIN_SLEEP_NS 20000
/* The budget goes to the longest waits: those that have lasted, or usually last, this many times as
 * long as waking takes. That also keeps a rank awake while it waits for one that it has woken. */
#define WORTHWHILE_WAKINGS 8
/* MPI may have to forward other ranks' messages at any time, so every sleep is bounded. */
#define MAX_SLEEP_NS 2000000
#define MAX_UNPREDICTED_SLEEP_NS 400000
/* Without an expected wake-up, sleep for at most this share of the predicted wait. */
#define PREDICTED_SHARE 0.7
/* The wake score rises by 1 with each timely wake-up, and falls by the penalty without one. */
#define MAX_WAKE_SCORE 12
#define MISSED_WAKE_PENALTY 4

/* Leave a margin for costs that are not measured, such as cold caches. */
#define SPENDABLE_SHARE 0.7
/* The allowed delay is also limited to the budget times this multiple of the time spent in long
 * waits, of which the first so many wakings' time does not count. So a balanced program, which has
 * little to gain, risks little. */
#define WAITING_WEIGHT 4
#define UNCOUNTED_WAKINGS 16
/* An overhead above the usual fades over this many waits. */
#define USUAL_OVERHEAD_NS 100000
#define OVERHEAD_FORGOTTEN_IN 256
/* An initial allowance, so that the first waits of a run can sleep. */
#define CREDIT_NS 1000000
/* The share of the remaining budget that one sleep may risk, without and with a predicted wait. */
#define UNPREDICTED_RISK 0.1
#define PREDICTED_RISK 0.3

void sleep_history_add(struct sleep_history *history, int64_t wait_ns, bool woken)
{
    history->waits_us[history->count++ % SLEEP_RECENT] = (uint32_t)MIN(wait_ns / 1000, UINT32_MAX);
    if (woken)
        history->wake_score = MIN(history->wake_score + 1, MAX_WAKE_SCORE);
    else if (wait_ns > 4 * (int64_t)SLEEP_AFTER_NS)
        history->wake_score = MAX(history->wake_score - MISSED_WAKE_PENALTY, -MAX_WAKE_SCORE);
}

struct sleep_outlook sleep_history_outlook(const struct sleep_history *history)
{
    /* Take the second shortest, because this rank is occasionally delayed and then does not wait
     * at all. */
    uint32_t least_us = UINT32_MAX, second_us = UINT32_MAX;
    for (int i = 0; i < SLEEP_RECENT; i++) {
        second_us = MIN(second_us, MAX(least_us, history->waits_us[i]));
        least_us = MIN(least_us, history->waits_us[i]);
    }
    return (struct sleep_outlook){(int64_t)second_us * 1000, history->wake_score > 0};
}

static int64_t counted_ns(const struct sleep_budget *budget, int64_t wait_ns)
{
    return MAX(wait_ns - UNCOUNTED_WAKINGS * budget->overhead_ns, 0);
}

static double balance_ns(const struct sleep_budget *budget, const struct sleep_wait *wait)
{
    /* The ranks spend from one account, so one that waits less must not find it overdrawn. */
    int64_t waited_ns =
        MAX(budget->waited_ns + counted_ns(budget, wait->waited_ns), budget->node_waited_ns);
    double earning_ns =
        MIN(SPENDABLE_SHARE * (double)wait->run_ns, WAITING_WEIGHT * (double)waited_ns);
    double late_ns = (double)MAX(budget->late_ns, budget->job_late_ns);
    return (budget->budget_pct / 100 * earning_ns + CREDIT_NS) / (1 + budget->stages) - late_ns;
}

/* Even a wake-up from another rank has latency. With little budget left, sleep only until the
 * predicted end of the wait. */
static int64_t wanted_sleep_ns(const struct sleep_wait *wait, double balance)
{
    const struct sleep_outlook *outlook = &wait->outlook;
    if (outlook->expects_wakeup)
        return balance > CREDIT_NS / 2.0 ? MAX_SLEEP_NS : outlook->least_ns - wait->waited_ns;
    /* A wait that has been short so far is likely to end soon. */
    int64_t unpredicted_ns =
        MIN(MIN((int64_t)(UNPREDICTED_RISK * balance), wait->waited_ns), MAX_UNPREDICTED_SLEEP_NS);
    double predicted_ns = PREDICTED_SHARE * (double)outlook->least_ns - (double)wait->waited_ns;
    return MAX(unpredicted_ns, (int64_t)MIN(predicted_ns, PREDICTED_RISK * balance));
}

int64_t sleep_length_ns(const struct sleep_budget *budget, const struct sleep_wait *wait)
{
    double balance = balance_ns(budget, wait);
    if (wait->waited_ns < SLEEP_AFTER_NS || wait->quiet_ns < QUIET_NS || balance <= 0 ||
        MAX(wait->waited_ns, wait->outlook.least_ns) < WORTHWHILE_WAKINGS * budget->overhead_ns)
        return 0;
    int64_t sleep_ns = MIN(wanted_sleep_ns(wait, balance), MAX_SLEEP_NS) - budget->overhead_ns;
    return sleep_ns < MAX(MIN_SLEEP_NS, budget->overhead_ns) ? 0 : sleep_ns;
}

void sleep_budget_end_wait(struct sleep_budget *budget, int64_t wait_ns)
{
    budget->waited_ns += counted_ns(budget, wait_ns);
    /* A rank that has stopped sleeping measures nothing, so it must try again in time. */
    budget->overhead_ns -= MAX(budget->overhead_ns - USUAL_OVERHEAD_NS, 0) / OVERHEAD_FORGOTTEN_IN;
}

void sleep_budget_record(struct sleep_budget *budget, int64_t asked_ns, int64_t slept_ns)
{
    budget->slept_ns += slept_ns;
    if (slept_ns < asked_ns)
        return;
    /* Track the median, which is robust against rare long delays. A core in a deep idle
     * state takes up to 0.8 ms to wake. */
    int64_t step_ns = 1000 + budget->overhead_ns / 16;
    budget->overhead_ns += slept_ns - asked_ns > budget->overhead_ns ? step_ns : -step_ns;
    budget->overhead_ns = MIN(MAX(budget->overhead_ns, 0), MAX_SLEEP_NS / 2);
}
