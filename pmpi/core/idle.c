#include "pmpi/core/idle.h"

#include <errno.h>
#include <stdatomic.h>

#include "common/util/array.h"
#include "pmpi/core/hooks.h"
#include "pmpi/core/thread.h"

#define FIRST_CALL_S 20e-6
/* A turn has moved data if it took longer than this, and than so many empty ones. */
#define BUSY_TURN_S 3e-6
#define BUSY_EMPTY_TURNS 4
/* The first turn after a sleep runs on cold caches. */
#define COLD_TURN_FACTOR 5
#define PROBE_UNYIELDED_TURNS 64

static _Atomic enum idle_source source;
static atomic_bool enabled, yield_is_ours;
static const char *obstacle = "no mode that uses it is on";
static uint64_t first_call_ticks, busy_turn_ticks;

static WEFT_THREAD_LOCAL uint64_t busy_after_ticks, quiet_since_ticks;
static WEFT_THREAD_LOCAL bool probing;
static struct idle_turns probed;
static uint64_t probed_last_ticks;

static void probe_turn(void)
{
    uint64_t now = clock_ticks();
    if (probed.count++ > 0)
        probed.least_gap_ticks = MIN(probed.least_gap_ticks, now - probed_last_ticks);
    probed_last_ticks = now;
}

/* A poll returns at once; pmpi/measure/polling.h runs the hooks for a loop of them. */
static bool is_in_hooked_wait(void)
{
    return atomic_load_explicit(&enabled, memory_order_acquire) && self.start_ticks &&
           !call_is_poll(self.call);
}

/* Returns whether a hook has blocked. */
static bool take_turn(enum idle_source from)
{
    if (from != atomic_load_explicit(&source, memory_order_relaxed))
        return false;
    if (probing)
        probe_turn();
    if (!is_in_hooked_wait())
        return false;
    uint64_t now = clock_ticks(), start_ticks = self.start_ticks;
    if (now - start_ticks < first_call_ticks)
        return false;
    if (now > busy_after_ticks || quiet_since_ticks < start_ticks)
        quiet_since_ticks = now;

    struct idle idle = {
        .start_ticks = start_ticks, .now_ticks = now, .quiet_ticks = now - quiet_since_ticks};
    int saved_errno = errno;
    bool used = hooks_idle(&idle);
    errno = saved_errno;
    busy_after_ticks = clock_ticks() + (used ? COLD_TURN_FACTOR : 1) * busy_turn_ticks;
    return used;
}

bool idle_on_yield(void)
{
    /* On a crowded node, each real yield would cost the probe a time slice. */
    return take_turn(IDLE_YIELD) || (probing && probed.count < PROBE_UNYIELDED_TURNS) ||
           ((self.start_ticks || self.in_weft) &&
            atomic_load_explicit(&yield_is_ours, memory_order_relaxed));
}

void idle_on_progress(unsigned events)
{
    if (events > 0) {
        busy_after_ticks = 0;
    } else if (atomic_load_explicit(&source, memory_order_relaxed) != IDLE_YIELD) {
        take_turn(IDLE_UCX);
    } else if (is_in_hooked_wait()) {
        /* Open MPI polls UCX a hundred times in a turn, which is not busy if none of those is. */
        uint64_t now = clock_ticks();
        if (now <= busy_after_ticks)
            busy_after_ticks = MAX(busy_after_ticks, now + busy_turn_ticks);
    }
}

void idle_on_async(void)
{
    take_turn(IDLE_ASYNC);
}

bool idle_turn_is_busy(uint64_t ticks)
{
    return ticks > busy_turn_ticks;
}

bool idle_enable(void)
{
    atomic_store_explicit(&enabled, source != IDLE_NOWHERE, memory_order_release);
    return enabled;
}

bool idle_is_enabled(void)
{
    return enabled;
}

const char *idle_obstacle(void)
{
    return obstacle;
}

void idle_probe_begin(enum idle_source from)
{
    source = from;
    probed = (struct idle_turns){.least_gap_ticks = UINT64_MAX};
    probing = true;
}

struct idle_turns idle_probe_end(void)
{
    probing = false;
    source = IDLE_NOWHERE;
    return probed;
}

void idle_use(enum idle_source from, uint64_t turn_ticks)
{
    first_call_ticks = clock_ticks_in(FIRST_CALL_S);
    busy_turn_ticks = MAX(clock_ticks_in(BUSY_TURN_S), BUSY_EMPTY_TURNS * turn_ticks);
    source = from;
}

void idle_refuse(const char *cause)
{
    obstacle = cause;
}

void idle_set_yield_is_ours(bool ours)
{
    yield_is_ours = ours;
}
