#include "pmpi/report/checkpoint.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/thread.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/world.h"
#include "pmpi/report/live.h"

/* The time between updates doubles from the first to the longest. In a large job both are longer,
 * so that the file system sees no more than a fixed rate. */
#define FIRST_INTERVAL_S 1.0
#define LONGEST_INTERVAL_S 60.0
#define JOB_UPDATES_PER_S 50.0

#define SAVE_TIMEOUT_MS 3000

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXCPU, SIGABRT};

static pthread_t thread;
static _Atomic pid_t owner; /* 0 while there is no thread; a forked child has none either */
static sem_t wake;
static atomic_bool stopping;
static const char *_Atomic ending;
static atomic_uint saves_asked, saves_done;
static _Atomic uint64_t frozen_ticks;

/* Returns early if woken. */
static void wait_for(double seconds)
{
    struct timespec until = timespec_of(clock_monotonic_ns() + (int64_t)(seconds * 1e9));
    while (sem_clockwait(&wake, CLOCK_MONOTONIC, &until) < 0 && errno == EINTR)
        continue;
}

static void *run_checkpoints(void *unused)
{
    /* An earlier run's report must not be mistaken for this one's. */
    if (world.is_leader)
        live_report_claim();
    double shortest_s = world.size / JOB_UPDATES_PER_S, interval_s = FIRST_INTERVAL_S;
    wait_for(interval_s + world.rank / JOB_UPDATES_PER_S);
    while (!stopping) {
        unsigned asked = saves_asked;
        const char *ended = ending;
        live_report_update(frozen_ticks ? frozen_ticks : clock_ticks(), ended ? ended : "running");
        saves_done = asked;
        wait_for(MAX(interval_s, shortest_s));
        interval_s = MIN(2 * interval_s, LONGEST_INTERVAL_S);
    }
    return unused;
}

/* The wait is bounded because the interrupted thread may hold a lock that the update needs. */
void checkpoint_save(const char *ended)
{
    if (owner != getpid())
        return;
    /* MPI_Abort leads to exit() or to a signal; keep the first cause. */
    const char *none = NULL;
    if (!atomic_compare_exchange_strong(&ending, &none, ended) && saves_done == saves_asked)
        return;
    unsigned ticket = ++saves_asked;
    sem_post(&wake);
    for (int ms = 0; ms < SAVE_TIMEOUT_MS && saves_done < ticket && !stopping; ms++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static bool is_handled_by(int number, void (*handler)(int))
{
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_handler == handler;
}

static void on_fatal_signal(int number)
{
    /* A handler that the application installed later may chain to this one. */
    if (!is_handled_by(number, on_fatal_signal))
        return;
    checkpoint_save("signal");
    signal(number, SIG_DFL);
    raise(number);
}

__attribute__((destructor)) static void on_exit_without_finalize(void)
{
    checkpoint_save("exit");
}

void checkpoint_start(void)
{
    if (!world.report_path || sem_init(&wake, 0, 0) < 0)
        return;
    if (thread_start(&thread, "weft-checkpoint", run_checkpoints, NULL) != 0) {
        notes_add("checkpoints disabled: failed to start a thread, so an early end would have left "
                  "no report");
        return;
    }
    owner = getpid();
    /* Only signals that would end the process anyway. */
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++)
        if (is_handled_by(fatal_signals[i], SIG_DFL))
            sigaction(fatal_signals[i], &action, NULL);
}

void checkpoint_freeze(uint64_t end_ticks)
{
    frozen_ticks = end_ticks;
}

void checkpoint_stop(void)
{
    if (owner != getpid())
        return;
    stopping = true;
    sem_post(&wake);
    pthread_join(thread, NULL);
    owner = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++)
        if (is_handled_by(fatal_signals[i], on_fatal_signal))
            signal(fatal_signals[i], SIG_DFL);
}
