#include "pmpi/measure/polling.h"

#include <errno.h>

#include "model/power/poll_loop.h"
#include "pmpi/core/abi.h"
#include "pmpi/core/hooks.h"
#include "pmpi/core/idle.h"
#include "pmpi/core/thread.h"
#include "pmpi/measure/sites.h"
#include "pmpi/measure/slack.h"

/* The far state is compared after this long, and again whenever the wait has lasted four times as
 * long. */
#define FIRST_FAR_CHECK_S 2e-3
#define FAR_CHECK_GROWTH 4

static uint64_t inspect_after_ticks, due_ticks, resting_until_ticks;
static unsigned failures;
static bool computes_far; /* some loop has changed only its far state */

static struct inspection {
    struct poll_loop loop;
    uint64_t start_ticks;
    uint64_t entered_ticks, left_ticks;
    uint64_t quiet_since_ticks;
    bool interrupted; /* since the last poll */
    bool is_waiting;  /* the actions have been told */
    unsigned site;
    uint64_t far_due_ticks;
    bool has_far_state;
    uint64_t far_state;
} here;

void polling_start(void)
{
    self.watches_polls = idle_is_enabled();
    inspect_after_ticks = clock_ticks_in(POLL_INSPECT_AFTER_NS / 1e9);
    if (self.watches_polls)
        program_state_start();
}

static struct wait wait_describe(void)
{
    return (struct wait){
        .kind = WAIT_POLL, .site = here.site, .main_thread = true, .start_ticks = here.start_ticks};
}

static void inspection_end(bool completed)
{
    self.inspects_polls = false;
    if (!here.is_waiting)
        return;
    int saved_errno = errno;
    struct wait wait = wait_describe();
    wait.begun = true;
    wait.end_ticks = clock_ticks();
    wait.slack_ticks = completed ? wait.end_ticks - wait.start_ticks : 0;
    hooks_poll_loop(completed ? POLL_LOOP_COMPLETED : POLL_LOOP_ABANDONED, &wait);
    errno = saved_errno;
}

void polling_stop(void)
{
    if (self.inspects_polls)
        inspection_end(false);
    self.watches_polls = false;
}

void polling_note_empty(bool first, uint64_t end_ticks)
{
    if (first)
        due_ticks = end_ticks + inspect_after_ticks;
    if (end_ticks < due_ticks || end_ticks < resting_until_ticks)
        return;
    self.inspects_polls = true;
    here = (struct inspection){
        .start_ticks = end_ticks - inspect_after_ticks,
        .quiet_since_ticks = end_ticks,
        .far_due_ticks = computes_far ? 0 : end_ticks + clock_ticks_in(FIRST_FAR_CHECK_S),
    };
}

bool polling_enter(const struct call *call, uint64_t entered_ticks)
{
    if (!call_is_poll(call)) {
        inspection_end(false);
        return false;
    }
    here.entered_ticks = entered_ticks;
    here.interrupted = here.entered_ticks - here.left_ticks >= brief_ticks / POLL_GAP_DIVISOR;
    return !here.interrupted;
}

void polling_leave(void)
{
    self.quick_until_ticks = 0;
    here.left_ticks = clock_ticks();
}

static bool is_empty(int result, const word *args)
{
    return result == MPI_SUCCESS && *(const int *)args[self.call->out] == 0;
}

/* Describes the poll that began at `start_ticks` and has just returned. */
static struct idle idle_describe(uint64_t start_ticks)
{
    uint64_t now_ticks = clock_ticks();
    if (here.interrupted || idle_turn_is_busy(now_ticks - start_ticks))
        here.quiet_since_ticks = now_ticks;
    here.interrupted = false;
    return (struct idle){.start_ticks = here.start_ticks,
                         .now_ticks = now_ticks,
                         .quiet_ticks = now_ticks - here.quiet_since_ticks,
                         .polling = true};
}

/* At the end of a cycle. A check takes two of them. */
static enum poll_verdict check_far_state(struct wrapper_frame frame, uint64_t now_ticks)
{
    if (now_ticks < here.far_due_ticks)
        return POLL_REPEATS;
    uint64_t earlier = here.far_state;
    here.far_state =
        program_state_far(frame, site_find(self.call, self.caller, self.frame)->caller);
    here.has_far_state = !here.has_far_state;
    if (here.has_far_state)
        return POLL_UNDECIDED;
    if (here.far_state != earlier) {
        computes_far = true;
        return POLL_COMPUTES;
    }
    here.far_due_ticks = here.start_ticks + FAR_CHECK_GROWTH * (now_ticks - here.start_ticks);
    return POLL_REPEATS;
}

/* The poll is repeated here for as long as an action has a use for the core, so that the core is
 * back before any call returns. */
static int run_hooks(struct idle idle, any_function *function, const word *args)
{
    if (!here.is_waiting) {
        here.is_waiting = true;
        here.site = (unsigned)(site_find(self.call, self.caller, self.frame) - site_table);
        struct wait wait = wait_describe();
        hooks_poll_loop(POLL_LOOP_BEGUN, &wait);
    }
    if (!hooks_idle(&idle))
        return MPI_SUCCESS;

    uint64_t until_ticks = idle.now_ticks + clock_ticks_in((double)poll_hold_ns(&here.loop) / 1e9);
    do {
        uint64_t start_ticks = clock_ticks();
        int result = function_apply(function, args);
        if (!is_empty(result, args)) {
            failures = 0;
            inspection_end(true);
            return result;
        }
        idle = idle_describe(start_ticks);
    } while (idle.now_ticks < until_ticks && hooks_idle(&idle));
    struct wait wait = wait_describe();
    hooks_poll_loop(POLL_LOOP_PAUSED, &wait);
    return MPI_SUCCESS;
}

static int inspect(any_function *function, const word *args, struct wrapper_frame frame)
{
    struct idle idle = idle_describe(here.entered_ticks);
    int64_t quiet_ns = clock_ns(idle.quiet_ticks);
    enum poll_verdict verdict = POLL_COMPUTES;
    if (program_state_is_readable(frame))
        verdict = poll_loop_step(&here.loop, program_state_near(frame), quiet_ns);
    if (verdict == POLL_REPEATS && !here.is_waiting && quiet_ns < POLL_QUIET_NS)
        verdict = POLL_UNDECIDED;
    if (verdict == POLL_REPEATS)
        verdict = check_far_state(frame, idle.now_ticks);

    if (verdict == POLL_REPEATS)
        return run_hooks(idle, function, args);
    if (verdict == POLL_COMPUTES) {
        inspection_end(false);
        resting_until_ticks =
            idle.now_ticks + clock_ticks_in((double)poll_rest_ns(failures++) / 1e9);
    }
    return MPI_SUCCESS;
}

int polling_continue(int result, any_function *function, const word *args,
                     struct wrapper_frame frame)
{
    int saved_errno = errno;
    self.in_weft = true;
    if (is_empty(result, args)) {
        result = inspect(function, args, frame);
    } else {
        failures = here.is_waiting ? 0 : failures;
        inspection_end(true);
    }
    self.in_weft = false;
    errno = saved_errno;
    return result;
}
