/* --slack=sleep: naps inside MPI's own waiting loop, so that no call is replaced or reordered. */
#include <sys/prctl.h>

#include "common/array.h"
#include "model/nap.h"
#include "node/scheduling.h"
#include "pmpi/action.h"
#include "pmpi/criticality/settings.h"
#include "pmpi/idle.h"

/* Waits after a shorter computation are not told apart by their call site. */
#define SHORTEST_PHASE_S 200e-6
/* Open MPI serves its sockets and timers only every few turns. */
#define TURNS_BETWEEN_NAPS 3
/* A call that ends this soon after a nap is taken to have been kept waiting by it. */
#define PROMPT_END_NS 60000

/* Only the thread that started MPI sleeps. */
static WEFT_THREAD_LOCAL bool is_sleeper;
static struct nap_history histories[SITE_LIMIT];
static struct nap_account account;
static int64_t naps;

static struct {
    int64_t least_ns;
    int64_t nap_ns; /* the last, or 0 */
    uint64_t woke_ticks;
    int turns; /* since then */
} call;

static int64_t to_ns(uint64_t ticks)
{
    return (int64_t)(clock_seconds(ticks) * 1e9);
}

/* The kernel would add up to 50 us. The application's own timers keep the slack that they had. */
static void sleep_exactly(int64_t nap_ns)
{
    struct timespec nap = timespec_of(nap_ns);
    int slack_ns = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, 1);
    nanosleep(&nap, NULL);
    prctl(PR_SET_TIMERSLACK, MAX(slack_ns, 0));
}

static bool sleep_idle(const struct idle *idle)
{
    if (!is_sleeper)
        return false;
    if (call.nap_ns && ++call.turns < TURNS_BETWEEN_NAPS)
        return false;

    struct nap_wait wait = {.run_ns = to_ns(idle->now_ticks - world.start_ticks),
                            .waited_ns = to_ns(idle->now_ticks - idle->start_ticks),
                            .quiet_ns = to_ns(idle->quiet_ticks),
                            .least_ns = call.least_ns};
    int64_t nap_ns = nap_length_ns(&account, &wait);
    if (nap_ns == 0)
        return false;
    sleep_exactly(nap_ns);
    call.woke_ticks = clock_ticks();
    call.nap_ns = to_ns(call.woke_ticks - idle->now_ticks);
    call.turns = 0;
    nap_account_slept(&account, nap_ns, call.nap_ns);
    naps++;
    return true;
}

static bool sleep_start(struct interest *interest)
{
    if (!(world.modes & SLACK_SLEEP))
        return false;
    if (!idle_subscribe(IDLE_SLEEP, sleep_idle)) {
        world_warn("cannot sleep through waits: that takes Open MPI with mpi_yield_when_idle left "
                   "alone, or an MPI on UCX without MPI_THREAD_MULTIPLE");
        return false;
    }
    is_sleeper = true;
    account.budget_pct = setting_budget_pct();
    interest->phase_ticks = clock_ticks_in(SHORTEST_PHASE_S);
    interest->wait_ticks = clock_ticks_in(NAP_PATIENCE_NS / 1e9);
    return true;
}

static void sleep_wait_begin(const struct wait *wait)
{
    if (!wait->main_thread)
        return;
    call.least_ns = nap_history_least_ns(&histories[wait->site]);
}

static void sleep_wait_end(const struct wait *wait)
{
    if (!wait->main_thread)
        return;
    if (call.nap_ns && to_ns(wait->end_ticks - call.woke_ticks) < PROMPT_END_NS)
        nap_account_woke_late(&account, call.nap_ns);
    if (wait->begun)
        nap_history_add(&histories[wait->site], to_ns(wait->end_ticks - wait->start_ticks));
    call.least_ns = call.nap_ns = 0;
}

static void sleep_stop(const struct totals *totals)
{
    (void)totals;
    is_sleeper = false;
}

static void sleep_report_rank(struct record *rank)
{
    record_object_begin(rank, "sleep");
    record_integer(rank, "naps", naps);
    record_number(rank, "slept_s", (double)account.slept_ns / 1e9);
    record_number(rank, "late_s", (double)account.late_ns / 1e9);
    record_object_end(rank);
}

const struct action action_sleep = {
    .start = sleep_start,
    .wait_begin = sleep_wait_begin,
    .wait_end = sleep_wait_end,
    .stop = sleep_stop,
    .report_rank = sleep_report_rank,
};
