#include "pmpi/report/checkpoint.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/thread.h"
#include "pmpi/core/clock.h"
#include "pmpi/core/comm.h"
#include "pmpi/core/notes.h"
#include "pmpi/core/world.h"
#include "pmpi/report/live.h"
#include "pmpi/report/report.h"
#include "pmpi/report/signals.h"

/* The time between updates doubles from the first to the longest. In a large job both are longer,
 * so that the file system sees no more than a fixed rate on average. */
#define FIRST_INTERVAL_NS SECOND_NS
#define LONGEST_INTERVAL_NS (60 * SECOND_NS)
#define JOB_LINES_PER_S 50

/* How long the writer waits for the lines of the node's other ranks. */
#define SETTLE_NS (200 * MS_NS)
/* A series of ranks that end one after another postpones the write at most this many times. */
#define SETTLE_TIMES 4
#define POLL_NS (5 * MS_NS)
#define SAVE_TIMEOUT_MS 3000

static bool joined;
static pthread_t thread;
static _Atomic pid_t owner; /* 0 while there is no thread; a forked child has none either */
static pid_t leader;        /* this process, if it is the leader and has a report */
static atomic_uint woken;   /* a futex, because a signal handler sets it */
static atomic_bool stopping, saved;
static const char *_Atomic ending;
static _Atomic uint64_t frozen_ticks;

static void publish(uint64_t end_ticks, const char *ended, enum rank_progress progress, int round)
{
    struct json_writer line = {0};
    for (int sites = report_site_limit();; sites /= 2) {
        report_write_rank(&line, end_ticks, ended, sites);
        if (line.length < NODE_LINE_BYTES || sites == 0)
            break;
        json_writer_clear(&line);
    }
    line.failed |= line.length >= NODE_LINE_BYTES;
    node_lines_publish(&line, progress, round);
    json_writer_clear(&line);
}

static uint64_t latest_ticks(void)
{
    return frozen_ticks ? frozen_ticks : clock_ticks();
}

static bool try_to_write(void)
{
    struct node_census node;
    if (!node_lines_write_begin(&node))
        return false;
    bool is_due = !node_lines_is_written();
    if (is_due)
        live_report_write(&node);
    node_lines_write_end(is_due);
    return true;
}

/* Without shared memory, every rank would write a file of its own. */
static bool may_write_early(void)
{
    return node_lines_are_shared() || world.is_leader;
}

/* Returns false if the rank is stopping or ending. */
static bool sleep_until(int64_t deadline_ns)
{
    struct timespec until = timespec_of(deadline_ns);
    while (!woken && clock_monotonic_ns() < deadline_ns)
        syscall(SYS_futex, &woken, FUTEX_WAIT_BITSET_PRIVATE, 0, &until, NULL,
                FUTEX_BITSET_MATCH_ANY);
    return !stopping && !ending;
}

static void wake_thread(void)
{
    woken = 1;
    syscall(SYS_futex, &woken, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* All ranks keep to one schedule, so that a tightly coupled job is disturbed once and not once for
 * each rank. A rank that has missed a round is taken to be stopped, and the next one writes. */
static void update_periodically(void)
{
    int64_t due_ns = node_lines_census().start_ns, interval_ns = FIRST_INTERVAL_NS;
    for (int round = 1;; round++) {
        due_ns += MAX(interval_ns, world.size * SECOND_NS / JOB_LINES_PER_S);
        interval_ns = MIN(2 * interval_ns, LONGEST_INTERVAL_NS);
        if (due_ns < clock_monotonic_ns())
            continue;
        if (!sleep_until(due_ns))
            return;
        publish(latest_ticks(), "running", RANK_RUNNING, round);
        if (!may_write_early() || !node_lines_is_first_since(round - 1))
            continue;
        if (!sleep_until(clock_monotonic_ns() + SETTLE_NS))
            return;
        if (node_lines_is_first_since(round - 1))
            try_to_write();
    }
}

/* A signal usually comes to all ranks. The first of them writes once the others have published, and
 * they wait for that. Another rank writes only if the first has not, for twice as long. */
static void save_last_line(void)
{
    publish(latest_ticks(), ending, RANK_ENDED, 0);
    if (!may_write_early())
        return;
    bool is_first = node_lines_is_first_unfinished();
    int64_t settle_ns = is_first ? SETTLE_NS : 2 * SETTLE_NS, start_ns = clock_monotonic_ns();
    while (!node_lines_is_written() && !stopping) {
        struct node_census node = node_lines_census();
        int64_t now_ns = clock_monotonic_ns();
        bool settled = (is_first && node.running == 0) || now_ns - node.last_end_ns > settle_ns ||
                       now_ns - start_ns > SETTLE_TIMES * settle_ns;
        if (!settled || !try_to_write())
            clock_sleep_until(now_ns + POLL_NS);
    }
}

static void *run_checkpoints(void *unused)
{
    /* An earlier run's report must not be mistaken for this one's. */
    if (world.is_leader)
        live_report_claim();
    update_periodically();
    if (!stopping)
        save_last_line();
    saved = true;
    return unused;
}

/* The wait is bounded because the interrupted thread may hold a lock that the update needs. */
void checkpoint_save(const char *ended)
{
    if (owner != getpid())
        return;
    /* MPI_Abort leads to exit() or to a signal; keep the first cause, and wait 3 s in all. */
    static atomic_int waited_ms;
    const char *none = NULL;
    if (atomic_compare_exchange_strong(&ending, &none, ended))
        wake_thread();
    while (!saved && waited_ms++ < SAVE_TIMEOUT_MS)
        nanosleep(&(struct timespec){.tv_nsec = MS_NS}, NULL);
    node_lines_unlink();
}

static void on_fatal_signal(void)
{
    checkpoint_save("signal");
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    checkpoint_save("exit");
    if (leader == getpid())
        live_report_set_exit_status(status);
}

/* A handler that is registered this early runs after all destructors, which may finalise MPI. */
__attribute__((constructor)) static void watch_for_exit(void)
{
    on_exit(at_exit, NULL);
}

void checkpoint_start(void)
{
    if (!world.report_path)
        return;
    leader = world.is_leader ? getpid() : 0;
    /* The first to join is the node's writer. On its own node that should be rank 0, which writes
     * the final report. */
    if (world.local_rank == 0)
        joined = node_lines_join();
    world_allreduce(&(double){0}, 1, WORLD_SUM);
    if (world.local_rank != 0)
        joined = node_lines_join();
    if (!joined || thread_start(&thread, "weft-checkpoint", run_checkpoints, NULL) != 0) {
        notes_add("checkpoints disabled: failed to start a thread, so an early end would have left "
                  "no report");
        return;
    }
    owner = getpid();
    signals_catch(on_fatal_signal);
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
    wake_thread();
    pthread_join(thread, NULL);
    owner = 0;
    signals_release();
}

void checkpoint_discard(void)
{
    if (!joined)
        return;
    node_lines_unlink();
    struct node_census node = node_lines_census();
    if (node.first_rank == world.rank && node.ranks < world.size)
        live_report_remove_part(&node);
}

/* The node's last rank writes. In a very short run, others may not even have joined yet. */
void checkpoint_finish(uint64_t end_ticks)
{
    if (!joined)
        return;
    publish(end_ticks, NULL, RANK_FINISHED, 0);
    while (!node_lines_is_written()) {
        struct node_census node = node_lines_census();
        int64_t now_ns = clock_monotonic_ns();
        if (node.running > 0)
            return;
        bool settled = node.ranks == world.size || now_ns - node.last_join_ns > SETTLE_NS;
        if (!settled || !try_to_write())
            clock_sleep_until(now_ns + POLL_NS);
    }
}
