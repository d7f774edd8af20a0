#include "pmpi/core/idle.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/job/options.h"
#include "common/util/parse.h"
#include "pmpi/core/hooks.h"
#include "pmpi/core/symbols.h"
#include "pmpi/core/thread.h"

#define YIELD_VARIABLE "OMPI_MCA_mpi_yield_when_idle"
#define IDLE_MODES (SLACK_SLEEP | SLACK_DVFS | SLACK_LEND)

#define FIRST_CALL_S 20e-6
/* An empty iteration of MPI's loop takes well under this, so a longer one has moved data. */
#define BUSY_TURN_S 3e-6
/* The first iteration after a sleep runs on cold caches. */
#define COLD_TURN_S 15e-6

static atomic_bool enabled;
static uint64_t first_call_ticks, busy_turn_ticks, cold_turn_ticks;
static bool variable_is_ours;
static bool yield_is_ours; /* MPI would not have yielded, so a yield need not reach the kernel */

static WEFT_THREAD_LOCAL uint64_t busy_after_ticks, quiet_since_ticks;

static bool variable_is(const char *name, bool wanted)
{
    const char *text = getenv(name);
    bool value;
    return text && parse_bool(text, &value, NULL) == 0 && value == wanted;
}

/* Returns whether a hook has blocked. */
static bool run_hooks(uint64_t start_ticks)
{
    uint64_t now = clock_ticks();
    if (now - start_ticks < first_call_ticks)
        return false;
    if (now > busy_after_ticks || quiet_since_ticks < start_ticks)
        quiet_since_ticks = now;

    struct idle idle = {start_ticks, now, now - quiet_since_ticks};
    int saved_errno = errno;
    bool used = hooks_idle(&idle);
    errno = saved_errno;
    busy_after_ticks = clock_ticks() + (used ? cold_turn_ticks : busy_turn_ticks);
    return used;
}

static uint64_t hooked_wait_start_ticks(void)
{
    return atomic_load_explicit(&enabled, memory_order_acquire) ? self.start_ticks : 0;
}

bool idle_on_yield(void)
{
    uint64_t start_ticks = hooked_wait_start_ticks();
    return start_ticks && (run_hooks(start_ticks) || yield_is_ours);
}

void idle_on_progress(unsigned events)
{
    uint64_t start_ticks = hooked_wait_start_ticks();
    /* Open MPI yields after polling all its transports, and the hooks run then. Other MPIs hold a
     * lock here, so a hook that blocks would hold up any second thread. */
    if (start_ticks && events > 0)
        busy_after_ticks = 0;
    else if (start_ticks && world.abi != ABI_OPEN_MPI && !world.thread_multiple)
        run_hooks(start_ticks);
}

bool idle_enable(void)
{
    first_call_ticks = clock_ticks_in(FIRST_CALL_S);
    busy_turn_ticks = clock_ticks_in(BUSY_TURN_S);
    cold_turn_ticks = clock_ticks_in(COLD_TURN_S);
    atomic_store_explicit(&enabled, true, memory_order_release);
    if (world.abi == ABI_OPEN_MPI)
        return !variable_is(YIELD_VARIABLE, false);
    return !world.thread_multiple && symbol_next("ucp_worker_progress");
}

void idle_prepare(void)
{
    if (!(world.modes & IDLE_MODES) || world.abi == ABI_MPICH || getenv(YIELD_VARIABLE))
        return;
    variable_is_ours = setenv(YIELD_VARIABLE, "1", 0) == 0;
    yield_is_ours = variable_is_ours && !variable_is("OMPI_MCA_mpi_oversubscribe", true);
}

void idle_restore_environment(void)
{
    if (variable_is_ours)
        unsetenv(YIELD_VARIABLE);
}
