/* --slack=sleep: sleeps inside MPI's own progress loop, so that no call is replaced or reordered.
 *
 * The last rank of a node to stop computing wakes the others through a futex. Correctness does not
 * depend on that, since every sleep has a timeout.
 */
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/job/options.h"
#include "common/util/array.h"
#include "model/power/sleep_policy.h"
#include "pmpi/actions/scavenged.h"
#include "pmpi/core/action.h"
#include "pmpi/core/delay.h"
#include "pmpi/core/idle.h"
#include "pmpi/core/node_shm.h"
#include "pmpi/core/thread.h"

/* A wait after a shorter computation neither uses nor updates the history of its call site. */
#define SHORTEST_PHASE_S 100e-6
/* Open MPI polls its sockets and timers only every few iterations. */
#define TURNS_BETWEEN_SLEEPS 9
/* If those iterations move data for longer than this, or the call ends during them, the sleep
 * delayed MPI. */
#define PROMPT_NS 40000
/* Waking a rank takes microseconds, and the first waker is the rank that all are waiting for. So
 * each that is woken wakes this many more. */
#define WOKEN_BY_ONE 12

/* What the ranks on one node share. */
struct sleep_shm {
    atomic_int waiting;     /* ranks in a call that has lasted SLEEP_AFTER_NS */
    atomic_uint wake_futex; /* counts the wake-ups */
    atomic_int_least64_t woken_ns;
    atomic_int_least64_t most_waited_ns; /* a lost update is made good by the next */
};

static struct sleep_shm private_shm, *shm = &private_shm;
static struct sleep_history histories[SITE_LIMIT];
static struct sleep_budget budget;
static struct delay_account *delay;
static int64_t sleeps;

static struct call_state {
    struct sleep_outlook outlook;
    bool counted; /* in `waiting` */
    bool has_woken_others, woken;
    unsigned wakes_seen;  /* the last value read from `wake_futex` */
    uint64_t since_ticks; /* the call's start, or the last wake-up */
    uint64_t woke_ticks;
    int64_t uncharged_ns; /* the last sleep, until it is known whether it delayed MPI */
    int turns_to_go;
    int64_t slept_before_ns; /* the total when the call began */
} call;

static void add_late(int64_t since_ns, int64_t late_ns)
{
    budget.late_ns += late_ns;
    delay_charge(delay, since_ns, late_ns);
}

static unsigned wake_node(void)
{
    int64_t start_ns = clock_monotonic_ns();
    shm->woken_ns = start_ns;
    unsigned wakes = ++shm->wake_futex;
    /* All are waiting for this rank, so the time that it spends here is delay. The ranks that it
     * wakes count from the same start, so the job is charged only for the longer of the two. */
    if (syscall(SYS_futex, &shm->wake_futex, FUTEX_WAKE, WOKEN_BY_ONE, NULL, NULL, 0) > 0)
        delay_charge(delay, start_ns, clock_monotonic_ns() - start_ns);
    return wakes;
}

static void wake_others(void)
{
    call.has_woken_others = true;
    call.outlook.expects_wakeup = false;
    call.wakes_seen = wake_node();
}

static bool all_others_wait(void)
{
    return world.local_size > 1 && shm->waiting == world.local_size - 1;
}

/* Ranks that arrive together each see the others as still computing, so none wakes the node. The
 * last of them to be counted as waiting does it instead. */
static void count_as_waiting(const struct idle *idle)
{
    call.counted = true;
    call.slept_before_ns = budget.slept_ns;
    call.since_ticks = idle->start_ticks;
    budget.job_late_ns = delay_total_ns(delay, clock_monotonic_ns());
    budget.node_waited_ns = shm->most_waited_ns;
    call.wakes_seen = shm->wake_futex;
    if (++shm->waiting == world.local_size && !call.has_woken_others)
        wake_others();
}

/* After a wake-up the rest of the wait is for data or for other nodes, so the history of the call
 * site no longer applies. */
static void check_for_wake(uint64_t now_ticks)
{
    if (call.wakes_seen == shm->wake_futex)
        return;
    call.wakes_seen = shm->wake_futex;
    call.woken = true;
    call.since_ticks = now_ticks;
    call.outlook = (struct sleep_outlook){0};
    int64_t woken_ns = shm->woken_ns;
    add_late(woken_ns, MIN(MAX(clock_monotonic_ns() - woken_ns, 0), call.uncharged_ns));
    call.uncharged_ns = 0;
}

/* The default timer slack would add up to 50 us. It is restored for the application's own timers.
 */
static void sleep_once(int64_t sleep_ns, uint64_t now_ticks)
{
    struct timespec length = timespec_of(sleep_ns);
    int slack_ns = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, 1);
    if (syscall(SYS_futex, &shm->wake_futex, FUTEX_WAIT, call.wakes_seen, &length, NULL, 0) == 0 &&
        call.wakes_seen != shm->wake_futex && world.local_size > WOKEN_BY_ONE + 1)
        syscall(SYS_futex, &shm->wake_futex, FUTEX_WAKE, WOKEN_BY_ONE, NULL, NULL, 0);
    prctl(PR_SET_TIMERSLACK, MAX(slack_ns, 0));

    call.woke_ticks = clock_ticks();
    call.uncharged_ns = clock_ns(call.woke_ticks - now_ticks);
    call.turns_to_go = TURNS_BETWEEN_SLEEPS;
    sleep_budget_record(&budget, sleep_ns, call.uncharged_ns);
    sleeps++;
    check_for_wake(call.woke_ticks);
}

/* On average, the message that MPI was waiting for arrived in the middle of the sleep. */
static void charge_sleep(bool kept_waiting)
{
    if (kept_waiting && call.uncharged_ns)
        add_late(clock_monotonic_ns(), call.uncharged_ns / 2);
    call.uncharged_ns = 0;
}

/* Only the thread that started MPI sleeps. */
static bool sleep_idle(const struct idle *idle)
{
    if (!self.is_main || clock_ns(idle->now_ticks - idle->start_ticks) < SLEEP_AFTER_NS ||
        --call.turns_to_go > 0)
        return false;
    call.turns_to_go = 0;
    if (!call.counted)
        count_as_waiting(idle);
    uint64_t awake_ticks = idle->now_ticks - call.woke_ticks;
    charge_sleep(clock_ns(awake_ticks - MIN(awake_ticks, idle->quiet_ticks)) > PROMPT_NS);
    check_for_wake(idle->now_ticks);

    struct sleep_wait wait = {.run_ns = clock_ns(idle->now_ticks - world.start_ticks),
                              .waited_ns = clock_ns(idle->now_ticks - call.since_ticks),
                              .quiet_ns = clock_ns(idle->quiet_ticks),
                              .outlook = call.outlook};
    int64_t sleep_ns = sleep_length_ns(&budget, &wait);
    if (sleep_ns > 0)
        sleep_once(sleep_ns, idle->now_ticks);
    return sleep_ns > 0;
}

static bool sleep_start(struct interest *interest)
{
    if (!(world.modes & SLACK_SLEEP))
        return false;
    struct sleep_shm *shared = node_shm_map("sleep", sizeof *shared);
    delay = delay_start();
    if (!idle_enable()) {
        notes_warn("sleeping disabled: %s", idle_obstacle());
        return false;
    }
    shm = shared ? shared : &private_shm;
    scavenged_start();
    budget.budget_pct = config.budget_pct;
    while (1 << budget.stages < delay->nodes)
        budget.stages++;
    interest->phase_ticks = clock_ticks_in(SHORTEST_PHASE_S);
    /* With a margin, so that wait_end runs for every call that was counted as waiting. */
    interest->wait_ticks = clock_ticks_in(0.9 * SLEEP_AFTER_NS / 1e9);
    return true;
}

static void begin_wait(const struct wait *wait)
{
    call.outlook = sleep_history_outlook(&histories[wait->site]);
    if (all_others_wait())
        wake_others();
}

static void end_wait(const struct wait *wait)
{
    if (call.counted) {
        shm->waiting--;
        call.woken |= call.wakes_seen != shm->wake_futex;
        charge_sleep(call.turns_to_go > 0);
        sleep_budget_end_wait(&budget, clock_ns(wait->slack_ticks));
        if (budget.waited_ns > shm->most_waited_ns)
            shm->most_waited_ns = budget.waited_ns;
    }
    if (wait->begun)
        sleep_history_add(&histories[wait->site], clock_ns(wait->end_ticks - wait->start_ticks),
                          call.woken);
    call = (struct call_state){0};
}

static void sleep_wait_begin(const struct wait *wait)
{
    if (wait->main_thread && wait->kind != WAIT_POLL)
        begin_wait(wait);
    /* A program that waits by polling has stopped computing by its first poll. */
    else if (wait->main_thread && !self.empty_poll_end_ticks && all_others_wait())
        wake_node();
}

static void sleep_wait_end(const struct wait *wait)
{
    if (wait->main_thread && wait->kind != WAIT_POLL)
        end_wait(wait);
}

static void sleep_poll_loop(enum poll_loop_stage stage, const struct wait *wait)
{
    /* A loop that ends without a message was not waiting for MPI, so any of its sleep may be delay.
     */
    if (stage == POLL_LOOP_ABANDONED && call.counted) {
        add_late(clock_monotonic_ns(), budget.slept_ns - call.slept_before_ns);
        call.uncharged_ns = 0;
    }
    if (stage == POLL_LOOP_BEGUN)
        begin_wait(wait);
    else if (stage != POLL_LOOP_PAUSED)
        end_wait(wait);
}

static void sleep_report_rank(struct json_writer *rank)
{
    json_begin_object(rank, "sleep");
    json_write_integer(rank, "naps", sleeps);
    json_write_number(rank, "slept_s", (double)budget.slept_ns / 1e9);
    json_write_number(rank, "scavenged_s", scavenged_s());
    json_write_number(rank, "late_s", (double)budget.late_ns / 1e9);
    json_end_object(rank);
}

const struct action action_sleep = {
    .start = sleep_start,
    .wait_begin = sleep_wait_begin,
    .wait_end = sleep_wait_end,
    .idle = sleep_idle,
    .poll_loop = sleep_poll_loop,
    .report_rank = sleep_report_rank,
};
