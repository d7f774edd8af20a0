/* weft-agent STATE_DIR [KEY=VALUE...]
 *
 * slurmd starts it with a pipe as its standard input, and it exits when that pipe closes. It is two
 * processes: a worker, and a supervisor that restarts the worker if it is killed.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/job_table.h"
#include "agent/log.h"
#include "agent/protection.h"
#include "agent/shared/recovery.h"
#include "agent/shuttering.h"
#include "agent/tiering.h"
#include "common/util/array.h"
#include "common/util/clock.h"

/* How often usage is published while jobs share the node. */
#define TICK_NS (500 * MS_NS)
#define NO_TIMEOUT (-1)

enum event_source {
    FROM_SLURMD,
    FROM_SIGNALS,
    FROM_REGISTRY,
    SOURCE_COUNT
};

/* Every core is busy, and a late wake-up lengthens a pause. Failures here are harmless. */
static void raise_priority_and_limits(void)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) < 0) {
        agent_log("running at nice -20, so pauses may be less exact: SCHED_FIFO was refused: %s",
                  strerror(errno));
        setpriority(PRIO_PROCESS, 0, -20);
        prctl(PR_SET_TIMERSLACK, 1UL);
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* Signals are handled only between shutters, when nothing is paused. */
static int open_sources(const struct step_registry *registry, struct pollfd sources[SOURCE_COUNT])
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sources[FROM_SLURMD] = (struct pollfd){STDIN_FILENO, POLLIN, 0};
    sources[FROM_SIGNALS] = (struct pollfd){signalfd(-1, &signals, 0), POLLIN, 0};
    sources[FROM_REGISTRY] = (struct pollfd){inotify_init1(IN_NONBLOCK), POLLIN, 0};

    char steps[PATH_MAX + 16];
    char usage[PATH_MAX + 16];
    snprintf(steps, sizeof steps, "%s/steps", registry->path);
    snprintf(usage, sizeof usage, "%s/accounts", registry->path);
    if (sources[FROM_SIGNALS].fd < 0 || sources[FROM_REGISTRY].fd < 0 ||
        inotify_add_watch(sources[FROM_REGISTRY].fd, steps, IN_MOVED_TO | IN_DELETE) < 0)
        return -1;
    return inotify_add_watch(sources[FROM_REGISTRY].fd, usage, IN_DELETE);
}

/* Returns whether an event arrived. */
static bool wait_for_event(struct pollfd sources[SOURCE_COUNT], int64_t timeout_ns)
{
    struct timespec timeout = timespec_of(timeout_ns);
    if (ppoll(sources, SOURCE_COUNT, timeout_ns == NO_TIMEOUT ? NULL : &timeout, NULL) <= 0)
        return false;
    char events[4096];
    while (read(sources[FROM_REGISTRY].fd, events, sizeof events) > 0)
        continue;
    return true;
}

/* Works for about one tick on two or more running jobs, or until an event arrives. */
static void run_tick(const struct agent *agent, const struct job_table *table,
                     struct protection *protection, struct pollfd sources[SOURCE_COUNT])
{
    if (protection_has_target(protection)) {
        int64_t end_ns = clock_monotonic_ns() + TICK_NS;
        do
            protection_step(protection);
        while (!wait_for_event(sources, 0) && clock_monotonic_ns() < end_ns);
        return;
    }
    /* Look further ahead than the sleep lasts, so that no shutter falls due during it. */
    bool shuttered = agent->config.shutter_budget_pct > 0 &&
                     shuttering_step(agent, table, TICK_NS + TICK_NS / 5);
    int64_t sleep_ns = protection_is_pending(table) ? TICK_NS / 25 : TICK_NS;
    wait_for_event(sources, shuttered ? 0 : sleep_ns);
}

/* Only for jobs that still have a step: nothing would remove a file written after the epilog. */
static void publish_usage(const struct agent *agent, const struct job_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->jobs[i]->steps)
            agent_job_publish(table->jobs[i], agent);
}

static void monitor_jobs(const struct agent *agent, struct pollfd sources[SOURCE_COUNT])
{
    struct job_table table = {0};
    struct protection *protection = NULL;
    int64_t counted_ns = 0; /* shared time is counted up to here; 0 while the node is not shared */
    int64_t published_ns = 0;
    while (!sources[FROM_SLURMD].revents && !sources[FROM_SIGNALS].revents) {
        size_t present = job_table_update(&table, agent);
        protection = protection_update(protection, agent, &table);
        tiering_update(agent, &table);
        if (counted_ns != 0 && (table.running_count < 2 || counted_ns - published_ns >= TICK_NS)) {
            publish_usage(agent, &table);
            published_ns = counted_ns;
        }
        if (table.running_count < 2) {
            counted_ns = 0;
            wait_for_event(sources, present < 2 ? NO_TIMEOUT : TICK_NS / 10);
            continue;
        }
        if (counted_ns == 0)
            counted_ns = clock_monotonic_ns();
        run_tick(agent, &table, protection, sources);
        int64_t elapsed_ns = clock_monotonic_ns() - counted_ns;
        for (size_t i = 0; i < table.running_count; i++)
            table.running[i]->status.usage.shared_s += seconds_of(elapsed_ns);
        counted_ns += elapsed_ns;
    }
    protection_destroy(protection);
    job_table_clear(&table);
}

static int run_worker(struct agent *agent)
{
    struct pollfd sources[SOURCE_COUNT];
    if (step_registry_lock_agent(&agent->registry) < 0 ||
        open_sources(&agent->registry, sources) < 0) {
        agent_log("failed to start: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    struct errmsg err;
    if (agent_recover(&agent->config, agent->state_dir, &err) < 0)
        agent_log("recovery from the previous agent failed: %s", err.text);
    if (node_config_probe_basis(&agent->config, &agent->basis, &err) < 0)
        agent_log("sampling disabled, so jobs report their own progress: %s", err.text);
    agent_log("started, with progress by %s", progress_basis_names[agent->basis]);
    raise_priority_and_limits();

    monitor_jobs(agent, sources);
    agent_log("stopped");
    return EXIT_SUCCESS;
}

static int supervise(struct agent *agent)
{
    for (;;) {
        int status = 0;
        pid_t worker = fork();
        if (worker == 0)
            return run_worker(agent);
        if (worker > 0 && (waitpid(worker, &status, 0) < 0 || !WIFSIGNALED(status)))
            return WEXITSTATUS(status);
        agent_log("the worker process failed: %s; restarting it",
                  worker < 0 ? strerror(errno) : strsignal(WTERMSIG(status)));
        sleep(1);
    }
}

static int read_arguments(struct agent *agent, int argc, char **argv, struct errmsg *err)
{
    if (argc < 2 || argv[1][0] != '/')
        return error_set(err, "slurmd starts this program; see weft-agent(8)");
    agent->config = node_config_defaults();
    for (int i = 2; i < argc; i++)
        if (node_config_apply(&agent->config, argv[i], err) < 0)
            return -1;
    agent->state_dir = argv[1];
    return step_registry_open(&agent->registry, argv[1], err);
}

/* Lets slurmd continue, and keeps none of slurmd's descriptors but the pipe. */
static int detach(const struct step_registry *registry, struct errmsg *err)
{
    int log = openat(registry->dir_fd, "agent.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (log < 0 || daemon(0, 1) < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
        return error_set(err, "failed to start in %s: %s", registry->path, strerror(errno));
    close(log);
    return 0;
}

int main(int argc, char **argv)
{
    static struct agent agent;
    struct errmsg err;
    for (long fd = MIN(sysconf(_SC_OPEN_MAX), 4096); fd > STDERR_FILENO; fd--)
        close((int)fd);
    signal(SIGCHLD, SIG_DFL);
    if (read_arguments(&agent, argc, argv, &err) < 0 || detach(&agent.registry, &err) < 0) {
        fprintf(stderr, "weft-agent: %s\n", err.text);
        return EXIT_FAILURE;
    }
    return supervise(&agent);
}
