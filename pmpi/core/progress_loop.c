#include "pmpi/core/progress_loop.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/job/options.h"
#include "common/util/array.h"
#include "common/util/cpu_limit.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/cpus.h"
#include "pmpi/core/environment.h"
#include "pmpi/core/idle.h"
#include "pmpi/core/node_shm.h"
#include "pmpi/core/symbols.h"
#include "pmpi/core/thread.h"

#define IDLE_MODES (SLACK_SLEEP | SLACK_DVFS | SLACK_LEND)
#define LIBRARY_VERSION_BYTES 8192 /* the most of any ABI */

#define PROBE_POLLS 32
#define PROBE_WAIT_S 300e-6
#define PROBE_WAITS 3
#define PROBE_LEAST_TURNS 8
/* With longer turns, a rank would spend most of a wait between two hooks. */
#define LONGEST_TURN_S 20e-6

#define INTEL_YIELD "I_MPI_THREAD_YIELD"
#define INTEL_SCHED_YIELD 2

/* MPIX_Async_poll_function's results, and MPIX_STREAM_NULL in MPICH's own ABI. */
#define ASYNC_NO_PROGRESS 0
#define ASYNC_DONE 1
#define STREAM_NULL 0x3c000000
/* After this many turns in a row outside any timed call, which take some seconds, MPI is assumed to
 * be in an MPI_Finalize that has bypassed the wrapper. */
#define UNTIMED_TURNS_LIMIT 20000000

/* Intel MPI reads these in MPI_Init. Together they make it yield at every turn. */
static struct {
    const char *name, *value;
    bool is_ours;
} intel_variables[] = {
    {INTEL_YIELD, "2", false},
    {"I_MPI_SPIN_COUNT", "1", false},
    {"I_MPI_COLL_SHM_PROGRESS_SPIN_COUNT", "1", false},
};
static bool is_intel, intel_yields;
static atomic_bool async_is_done;

/* Returns the earlier setting. */
static bool (*open_mpi_set_yield)(bool);
static bool open_mpi_yielded;

void progress_loop_prepare(void)
{
    if (!(world.modes & IDLE_MODES) || world.abi == ABI_OPEN_MPI)
        return;
    char version[LIBRARY_VERSION_BYTES + 1] = "";
    int length;
    mpi.Get_library_version(version, &length);
    is_intel = strstr(version, "Intel(R) MPI") != NULL;
    intel_yields = is_intel && !variable_is_set("I_MPI_WAIT_MODE") &&
                   (!getenv(INTEL_YIELD) || variable_number(INTEL_YIELD, 9) == INTEL_SCHED_YIELD);
    for (size_t i = 0; intel_yields && i < ARRAY_LENGTH(intel_variables); i++)
        intel_variables[i].is_ours =
            !getenv(intel_variables[i].name) &&
            setenv(intel_variables[i].name, intel_variables[i].value, 0) == 0;
}

/* Tests a receive that nothing matches. Each test is a turn of the progress loop. */
static bool use_if_polls_reach(enum idle_source source)
{
    handle request = 0;
    any_status status;
    char nothing;
    int done = 0;
    if (mpi.Irecv(&nothing, 1, mpi.type_byte, 0, 0, mpi.comm_self, &request) != MPI_SUCCESS)
        return false;
    idle_probe_begin(source);
    for (int i = 0; i < PROBE_POLLS; i++)
        mpi.Test(&request, &done, &status);
    struct idle_turns turns = idle_probe_end();
    mpi.Cancel(&request);
    mpi.Test(&request, &done, &status);
    if (!done)
        mpi.Request_free(&request);
    if (turns.count >= PROBE_LEAST_TURNS)
        idle_use(source, turns.least_gap_ticks);
    return turns.count >= PROBE_LEAST_TURNS;
}

/* Collective, for an MPI that yields only in blocking calls. Rank 0 makes the others wait. */
static bool use_if_waits_reach(enum idle_source source)
{
    double turn_s = 1;
    /* Unlike world_allreduce(), this blocks in MPI, and the ranks leave it together. */
    communicator_allreduce(private_comm, &turn_s, 1, WORLD_MIN);
    for (int i = 0; i < PROBE_WAITS && turn_s > LONGEST_TURN_S; i++) {
        idle_probe_begin(source);
        for (uint64_t until = clock_ticks() + clock_ticks_in(PROBE_WAIT_S);
             world.rank == 0 && clock_ticks() < until;)
            continue;
        communicator_allreduce(private_comm, &turn_s, 1, WORLD_MIN);
        struct idle_turns turns = idle_probe_end();
        if (turns.count >= PROBE_LEAST_TURNS)
            turn_s = clock_seconds(turns.least_gap_ticks);
        communicator_allreduce(private_comm, &turn_s, 1, WORLD_MIN);
    }
    if (turn_s <= LONGEST_TURN_S)
        idle_use(source, clock_ticks_in(turn_s));
    return turn_s <= LONGEST_TURN_S;
}

/* Collective. Whether the node's ranks are known to have at least a CPU each. */
static bool ranks_have_enough_cpus(void)
{
    atomic_bool *used = node_shm_map("cpus", MAX_CPUS * sizeof *used);
    if (!used)
        return false;
    int count = 0, total = 0;
    int *cpus = cpus_of_rank(&count, NULL);
    for (int i = 0; cpus && i < count; i++)
        used[cpus[i]] = true;
    free(cpus);
    world_allreduce(&(double){0}, 1, WORLD_SUM);
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        total += used[cpu];
    munmap(used, MAX_CPUS * sizeof *used);
    return total >= world.local_size;
}

/* Collective. Left alone, Intel MPI yields only if there are more ranks than CPUs. */
static void attach_to_intel(void)
{
    double threads = world.thread_multiple;
    world_allreduce(&threads, 1, WORLD_MAX);
    idle_set_yield_is_ours(ranks_have_enough_cpus() && intel_variables[0].is_ours && threads == 0);
    if (threads > 0)
        idle_refuse("this MPI may hold a lock while it waits, and the program asked for "
                    "MPI_THREAD_MULTIPLE");
    else if (intel_yields && (!world.agreed || world.size == 1))
        idle_use(IDLE_YIELD, 0); /* there is no rank to make a wait with */
    else if (!world.agreed || !use_if_waits_reach(IDLE_YIELD))
        idle_refuse("Intel MPI did not yield in a test wait; unset I_MPI_THREAD_YIELD, "
                    "I_MPI_WAIT_MODE and the I_MPI_*SPIN_COUNT variables");
}

/* Only Open MPI knows whether a variable, a file or oversubscription has already made it yield. */
static bool attach_to_open_mpi(void)
{
    if (world.abi != ABI_MPICH)
        open_mpi_set_yield = (bool (*)(bool))symbol_next("opal_progress_set_yield_when_idle");
    if (!open_mpi_set_yield)
        return false;
    open_mpi_yielded = open_mpi_set_yield(true);
    idle_set_yield_is_ours(!open_mpi_yielded);
    /* A program of sessions has no MPI_COMM_SELF to try it on. */
    if (world.in_session)
        idle_use(IDLE_YIELD, 0);
    bool works = world.in_session || use_if_polls_reach(IDLE_YIELD);
    if (!works)
        open_mpi_set_yield(open_mpi_yielded);
    return works;
}

static int poll_async(void *thing)
{
    static unsigned untimed_turns;
    (void)thing;
    untimed_turns = self.start_ticks || self.in_weft ? 0 : untimed_turns + 1;
    if (async_is_done || untimed_turns > UNTIMED_TURNS_LIMIT)
        return ASYNC_DONE;
    idle_on_async();
    return ASYNC_NO_PROGRESS;
}

/* The function is an extension that may change, and its errors are fatal by default. */
static bool start_async(void)
{
    int (*async_start)(int (*)(void *), void *, handle) = symbol_next("PMPIX_Async_start");
    int (*get_handler)(handle, handle *) = symbol_next("PMPI_Comm_get_errhandler");
    int (*free_handler)(handle *) = symbol_next("PMPI_Errhandler_free");
    if (world.abi != ABI_MPICH || !async_start || !get_handler || !free_handler)
        return false;
    handle comms[] = {mpi.comm_world, mpi.comm_self}, handlers[ARRAY_LENGTH(comms)] = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(comms); i++) {
        get_handler(comms[i], &handlers[i]);
        mpi.Comm_set_errhandler(comms[i], mpi.errors_return);
    }
    bool started = async_start(poll_async, NULL, STREAM_NULL) == MPI_SUCCESS;
    for (size_t i = 0; i < ARRAY_LENGTH(comms); i++) {
        mpi.Comm_set_errhandler(comms[i], handlers[i]);
        free_handler(&handlers[i]);
    }
    return started;
}

static bool attach_to_mpich(void)
{
    if (start_async() && use_if_polls_reach(IDLE_ASYNC))
        return true;
    async_is_done = true;
    return use_if_polls_reach(IDLE_UCX);
}

void progress_loop_attach(void)
{
    if (!(world.modes & IDLE_MODES))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(intel_variables); i++)
        if (intel_variables[i].is_ours)
            unsetenv(intel_variables[i].name);

    if (is_intel)
        attach_to_intel();
    else if (attach_to_open_mpi())
        return;
    else if (world.thread_multiple)
        idle_refuse("this MPI holds a lock while it waits, and the program asked for "
                    "MPI_THREAD_MULTIPLE or uses sessions");
    else if (!attach_to_mpich())
        idle_refuse("a test showed no way into this MPI's waits; use Open MPI, Intel MPI, MPICH "
                    "4.3 or later, or an MPI on UCX");
}

void progress_loop_before_finalize(void)
{
    async_is_done = true;
}

void progress_loop_detach(void)
{
    idle_set_yield_is_ours(false);
    if (open_mpi_set_yield)
        open_mpi_set_yield(open_mpi_yielded);
}
