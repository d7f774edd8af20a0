#include "cli/cmd/trial/step.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/util/array.h"
#include "common/util/clock.h"
#include "node/proc/child.h"

enum {
    MAX_OPTIONS = 16
};

struct srun {
    char options[MAX_OPTIONS][64];
    int count;
};

static sigset_t caught, original;

void step_catch_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(&caught);
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        struct sigaction action;
        /* What nohup ignores stays ignored. */
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&caught, signals[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&caught, SIGCHLD);
    sigprocmask(SIG_BLOCK, &caught, &original);
}

__attribute__((format(printf, 2, 3))) static void add(struct srun *srun, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(srun->options[srun->count++], sizeof srun->options[0], format, args);
    va_end(args);
}

static void choose_options(struct srun *srun, const struct allocation *alloc, enum step_kind kind)
{
    bool packed = kind == STEP_COMPACT || kind == STEP_MEASURED;
    long nodes = packed || kind == STEP_HALVED || kind == STEP_EACH_COMPACT_NODE
                     ? MAX(alloc->nodes / 2, 1)
                     : alloc->nodes;
    if (kind == STEP_ALL_NODES)
        nodes = MIN(nodes, alloc->tasks);
    long tasks = kind >= STEP_EACH_NODE ? nodes
                 : kind == STEP_HALVED  ? alloc->tasks / 2
                                        : alloc->tasks;
    /* Half of one node has no lane of its own, so there each task gets the cores of two. */
    bool doubled = kind == STEP_HALVED && alloc->nodes == 1;
    add(srun, "srun");
    add(srun, "--overlap");
    add(srun, "--kill-on-bad-exit");
    add(srun, "--relative=0");
    add(srun, "--nodes=%ld", nodes);
    add(srun, "--ntasks=%ld", tasks);
    if (tasks % nodes == 0)
        add(srun, "--ntasks-per-node=%ld", tasks / nodes);
    add(srun, "--cpus-per-task=%ld", (doubled ? 2 : 1) * alloc->cores_per_task);
    add(srun, "--threads-per-core=1");
    if (alloc->is_for_sweep)
        return;
    if (!packed && !doubled)
        add(srun, "--stripe=%d", kind == STEP_LANE_1);
    else if (alloc->nodes == 1)
        add(srun, "--distribution=block:block");
    if (kind == STEP_MEASURED)
        add(srun, "--slack");
}

int step_start(struct step *step, const struct allocation *alloc, enum step_kind kind,
               const char *mpi, const char *const command[], const int streams[3],
               struct errmsg *err)
{
    struct srun srun = {0};
    choose_options(&srun, alloc, kind);
    if (mpi)
        add(&srun, "--mpi=%s", mpi);
    size_t length = 0;
    while (command[length])
        length++;
    const char **words = calloc(MAX_OPTIONS + length + 1, sizeof *words);
    if (!words)
        return error_set(err, "out of memory");
    for (int i = 0; i < srun.count; i++)
        words[i] = srun.options[i];
    memcpy(words + srun.count, command, length * sizeof *command);

    /* In the terminal's process group, srun would answer an interrupt with a question. */
    struct child_setup setup = {
        .fds = {streams[0], streams[1], streams[2]}, .signal_mask = &original, .background = true};
    *step = (struct step){.started_s = clock_monotonic_s()};
    pid_t pid = child_start(words, &setup, err);
    step->pid = MAX(pid, 0);
    free(words);
    return MIN(pid, 0);
}

static bool reap(struct step *step, int flags)
{
    if (step->pid <= 1 || TEMP_FAILURE_RETRY(waitpid(step->pid, &step->status, flags)) == 0)
        return false;
    step->seconds = clock_monotonic_s() - step->started_s;
    step->pid = 0;
    return true;
}

int step_wait(struct step *steps, int count, double timeout_s, struct errmsg *err)
{
    double deadline_s = clock_monotonic_s() + timeout_s;
    for (;;) {
        for (int i = 0; i < count; i++)
            if (reap(&steps[i], WNOHANG))
                return i;
        double left_s = fmin(deadline_s - clock_monotonic_s(), 3600);
        if (left_s <= 0)
            return count;
        struct timespec left = {(time_t)left_s, (long)(1e9 * fmod(left_s, 1))};
        int received = sigtimedwait(&caught, NULL, &left);
        if (received > 0 && received != SIGCHLD)
            return error_set(err, "the trial was interrupted");
    }
}

void step_stop(struct step *step)
{
    if (step->pid <= 1)
        return;
    kill(step->pid, SIGTERM);
    reap(step, 0);
}
