/* --slack=sleep: naps inside MPI's own waiting loop, so that no call is replaced or reordered.
 *
 * The last rank of a node to stop computing rings a bell, which wakes the others. No wait depends
 * on that: every nap also ends by itself.
 */
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/array.h"
#include "model/power/sleep_policy.h"
#include "node/proc/scheduling.h"
#include "pmpi/action.h"
#include "pmpi/criticality/node_share.h"
#include "pmpi/criticality/settings.h"
#include "pmpi/idle.h"

/* Waits after a shorter computation are not told apart by their call site. */
#define SHORTEST_PHASE_S 100e-6
/* Open MPI serves its sockets and timers only every few turns. */
#define TURNS_BETWEEN_NAPS 9
/* If those turns take longer than this, or the call ends in them, MPI was kept waiting. */
#define PROMPT_NS 40000

/* What the ranks on one node share. */
struct dormitory {
    atomic_int waiting; /* ranks in a call that has outlasted their patience */
    atomic_uint rings;  /* a futex */
    atomic_int_least64_t rung_ns;
};

/* Only the thread that started MPI sleeps. */
static WEFT_THREAD_LOCAL bool is_sleeper;
static struct dormitory own_room, *dormitory = &own_room;
static struct sleep_history histories[SITE_LIMIT];
static struct sleep_budget account;
static int64_t naps;

static struct call_state {
    struct sleep_outlook outlook;
    bool counted; /* in `waiting` */
    bool has_rung, called;
    unsigned rings;       /* heard so far */
    uint64_t since_ticks; /* the call's start, or the last ring */
    uint64_t woke_ticks;
    int64_t unpaid_ns; /* the last nap, until it is known whether it kept MPI waiting */
    int turns_to_go;
} call;

static int64_t to_ns(uint64_t ticks)
{
    return (int64_t)(clock_seconds(ticks) * 1e9);
}

static void ring(void)
{
    call.has_rung = true;
    call.outlook.expects_wakeup = false;
    dormitory->rung_ns = (int64_t)clock_monotonic_ns();
    call.rings = ++dormitory->rings;
    syscall(SYS_futex, &dormitory->rings, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

/* Ranks that arrive together all miss their turn to ring, so the last to be counted makes up. */
static void count_in(const struct idle *idle)
{
    call.counted = true;
    call.since_ticks = idle->start_ticks;
    call.rings = dormitory->rings;
    if (++dormitory->waiting == world.local_size && !call.has_rung)
        ring();
}

/* What remains of the wait is of another kind: moving data, or waiting for other nodes. */
static void listen_for_bell(uint64_t now_ticks)
{
    if (call.rings == dormitory->rings)
        return;
    call.rings = dormitory->rings;
    call.called = true;
    call.since_ticks = now_ticks;
    call.outlook = (struct sleep_outlook){0};
    account.late_ns +=
        MIN(MAX((int64_t)clock_monotonic_ns() - dormitory->rung_ns, 0), call.unpaid_ns);
    call.unpaid_ns = 0;
}

/* The kernel would add up to 50 us. The application's own timers keep the slack that they had. */
static void take_nap(int64_t sleep_ns, uint64_t now_ticks)
{
    struct timespec length = timespec_of(sleep_ns);
    int slack_ns = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, 1);
    syscall(SYS_futex, &dormitory->rings, FUTEX_WAIT, call.rings, &length, NULL, 0);
    prctl(PR_SET_TIMERSLACK, MAX(slack_ns, 0));

    call.woke_ticks = clock_ticks();
    call.unpaid_ns = to_ns(call.woke_ticks - now_ticks);
    call.turns_to_go = TURNS_BETWEEN_NAPS;
    sleep_budget_record(&account, sleep_ns, call.unpaid_ns);
    naps++;
    listen_for_bell(call.woke_ticks);
}

/* What MPI was waiting for came, on average, in the middle of the nap. */
static void settle_nap(bool kept_waiting)
{
    account.late_ns += kept_waiting ? call.unpaid_ns / 2 : 0;
    call.unpaid_ns = 0;
}

static bool sleep_idle(const struct idle *idle)
{
    if (!is_sleeper || to_ns(idle->now_ticks - idle->start_ticks) < SLEEP_AFTER_NS ||
        --call.turns_to_go > 0)
        return false;
    call.turns_to_go = 0;
    if (!call.counted)
        count_in(idle);
    settle_nap(to_ns(idle->now_ticks - call.woke_ticks) > PROMPT_NS);
    listen_for_bell(idle->now_ticks);

    struct sleep_wait wait = {.run_ns = to_ns(idle->now_ticks - world.start_ticks),
                              .waited_ns = to_ns(idle->now_ticks - call.since_ticks),
                              .quiet_ns = to_ns(idle->quiet_ticks),
                              .outlook = call.outlook};
    int64_t sleep_ns = sleep_length_ns(&account, &wait);
    if (sleep_ns > 0)
        take_nap(sleep_ns, idle->now_ticks);
    return sleep_ns > 0;
}

static bool sleep_start(struct interest *interest)
{
    if (!(world.modes & SLACK_SLEEP))
        return false;
    struct dormitory *shared = node_share("sleep", sizeof *shared);
    if (!idle_subscribe(IDLE_SLEEP, sleep_idle)) {
        world_warn("cannot sleep through waits: that takes Open MPI with mpi_yield_when_idle left "
                   "alone, or an MPI on UCX without MPI_THREAD_MULTIPLE");
        return false;
    }
    dormitory = shared ? shared : &own_room;
    is_sleeper = true;
    account.budget_pct = setting_budget_pct();
    interest->phase_ticks = clock_ticks_in(SHORTEST_PHASE_S);
    /* With a margin, so that no call that was counted in goes unheard. */
    interest->wait_ticks = clock_ticks_in(0.9 * SLEEP_AFTER_NS / 1e9);
    return true;
}

static void sleep_wait_begin(const struct wait *wait)
{
    if (!wait->main_thread || wait->kind == WAIT_POLL)
        return;
    call.outlook = sleep_history_outlook(&histories[wait->site]);
    if (world.local_size > 1 && dormitory->waiting == world.local_size - 1)
        ring();
}

static void sleep_wait_end(const struct wait *wait)
{
    if (!wait->main_thread)
        return;
    if (call.counted) {
        dormitory->waiting--;
        call.called |= call.rings != dormitory->rings;
        settle_nap(call.turns_to_go > 0);
        account.waited_ns += to_ns(wait->slack_ticks);
    }
    if (wait->begun)
        sleep_history_add(&histories[wait->site], to_ns(wait->end_ticks - wait->start_ticks),
                          call.called);
    call = (struct call_state){0};
}

static void sleep_stop(const struct totals *totals)
{
    (void)totals;
    is_sleeper = false;
}

static void sleep_report_rank(struct json_writer *rank)
{
    json_begin_object(rank, "sleep");
    json_write_integer(rank, "naps", naps);
    json_write_number(rank, "slept_s", (double)account.slept_ns / 1e9);
    json_write_number(rank, "late_s", (double)account.late_ns / 1e9);
    json_end_object(rank);
}

const struct action action_sleep = {
    .start = sleep_start,
    .wait_begin = sleep_wait_begin,
    .wait_end = sleep_wait_end,
    .stop = sleep_stop,
    .report_rank = sleep_report_rank,
};
