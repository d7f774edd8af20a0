/* weft-agent STATE_DIR [KEY=VALUE...]
 *
 * slurmd starts it, with a pipe as its standard input, and it ends when that closes. It is two
 * processes: one does the work, and the other starts that one anew if it is killed.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/agent_job.h"
#include "agent/job_table.h"
#include "agent/protection.h"
#include "agent/shared/recovery.h"
#include "agent/shuttering.h"
#include "common/util/array.h"
#include "common/util/clock.h"

/* How often the accounts are brought up to date while jobs share the node. */
#define TICK_NS (500 * MS_NS)
#define FOR_EVER (-1)
#define LOG_MAX_BYTES (1 << 20)

enum event_source {
    FROM_SLURMD,
    FROM_SIGNALS,
    FROM_DESK,
    SOURCE_COUNT
};

void agent_log(const char *format, ...)
{
    static char last[1024];
    char line[sizeof last];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    if (strcmp(line, last) == 0)
        return;
    memcpy(last, line, sizeof last);
    if (lseek(STDERR_FILENO, 0, SEEK_END) > LOG_MAX_BYTES && ftruncate(STDERR_FILENO, 0) < 0)
        return;
    char stamp[32];
    struct tm local;
    strftime(stamp, sizeof stamp, "%FT%T", localtime_r(&(time_t){time(NULL)}, &local));
    fprintf(stderr, "[%s] %s\n", stamp, line);
}

/* Every core is busy, and a late waking stretches a pause. None of this is vital. */
static void claim_resources(void)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) < 0)
        prctl(PR_SET_TIMERSLACK, 1UL);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* Signals are taken only between shutters, when nothing is paused. */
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
    sources[FROM_DESK] = (struct pollfd){inotify_init1(IN_NONBLOCK), POLLIN, 0};

    char steps[PATH_MAX + 16];
    char accounts[PATH_MAX + 16];
    snprintf(steps, sizeof steps, "%s/steps", registry->path);
    snprintf(accounts, sizeof accounts, "%s/accounts", registry->path);
    if (sources[FROM_SIGNALS].fd < 0 || sources[FROM_DESK].fd < 0 ||
        inotify_add_watch(sources[FROM_DESK].fd, steps, IN_MOVED_TO | IN_DELETE) < 0)
        return -1;
    return inotify_add_watch(sources[FROM_DESK].fd, accounts, IN_DELETE);
}

/* Returns whether anything has happened. */
static bool await(struct pollfd sources[SOURCE_COUNT], int64_t timeout_ns)
{
    struct timespec timeout = timespec_of(timeout_ns);
    if (ppoll(sources, SOURCE_COUNT, timeout_ns == FOR_EVER ? NULL : &timeout, NULL) <= 0)
        return false;
    char events[4096];
    while (read(sources[FROM_DESK].fd, events, sizeof events) > 0)
        continue;
    return true;
}

/* About one tick of work for two or more running jobs, or less if anything happens. */
static void work(struct agent *agent, bool has_promise, struct pollfd sources[SOURCE_COUNT])
{
    if (has_promise) {
        int64_t end_ns = clock_monotonic_ns() + TICK_NS;
        do
            protection_step(agent);
        while (!await(sources, 0) && clock_monotonic_ns() < end_ns);
        return;
    }
    /* It looks further ahead than it rests, so that no shutter falls due in a rest. */
    bool shuttered =
        agent->settings.budget_pct > 0 && shuttering_step(agent, TICK_NS + TICK_NS / 5);
    int64_t rest_ns = protection_is_awaited(agent) ? TICK_NS / 25 : TICK_NS;
    await(sources, shuttered ? 0 : rest_ns);
}

static void book_shared_time(struct agent *agent, int64_t elapsed_ns)
{
    for (size_t i = 0; i < agent->running_count; i++)
        agent->running[i]->status.usage.shared_s += seconds_of(elapsed_ns);
}

/* Only for jobs that are still here: an account written after the epilog would stay for ever. */
static void publish_accounts(struct agent *agent)
{
    for (size_t i = 0; i < agent->job_count; i++)
        if (agent->jobs[i]->steps)
            agent_job_publish(agent->jobs[i], agent);
}

static void follow_jobs(struct agent *agent, struct pollfd sources[SOURCE_COUNT])
{
    int64_t booked_ns = 0; /* 0 while the node is not shared */
    int64_t published_ns = 0;
    while (!sources[FROM_SLURMD].revents && !sources[FROM_SIGNALS].revents) {
        size_t present = job_table_update(agent);
        bool has_promise = protection_update(agent);
        if (booked_ns != 0 && (agent->running_count < 2 || booked_ns - published_ns >= TICK_NS)) {
            publish_accounts(agent);
            published_ns = booked_ns;
        }
        if (agent->running_count < 2) {
            booked_ns = 0;
            await(sources, present < 2 ? FOR_EVER : TICK_NS / 10);
            continue;
        }
        if (booked_ns == 0)
            booked_ns = clock_monotonic_ns();
        work(agent, has_promise, sources);
        int64_t elapsed_ns = clock_monotonic_ns() - booked_ns;
        book_shared_time(agent, elapsed_ns);
        booked_ns += elapsed_ns;
    }
}

static int serve(struct agent *agent)
{
    struct pollfd sources[SOURCE_COUNT];
    if (step_registry_lock_agent(&agent->registry) < 0 ||
        open_sources(&agent->registry, sources) < 0) {
        agent_log("cannot start: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    struct errmsg err;
    if (agent_recover(&agent->settings, agent->state_dir, &err) < 0)
        agent_log("%s", err.text);
    if (agent_settings_settle(&agent->settings, &err) < 0)
        agent_log("%s; jobs will report their own progress", err.text);
    agent_log("started, with progress by %s", progress_basis_names[agent->settings.basis]);
    claim_resources();

    follow_jobs(agent, sources);
    job_table_clear(agent);
    protection_update(agent);
    agent_log("stopped");
    return EXIT_SUCCESS;
}

static int supervise(struct agent *agent)
{
    for (;;) {
        int status = 0;
        pid_t worker = fork();
        if (worker == 0)
            return serve(agent);
        if (worker > 0 && (waitpid(worker, &status, 0) < 0 || !WIFSIGNALED(status)))
            return WEXITSTATUS(status);
        agent_log("%s; starting again", worker < 0 ? strerror(errno) : strsignal(WTERMSIG(status)));
        sleep(1);
    }
}

static int read_arguments(struct agent *agent, int argc, char **argv, struct errmsg *err)
{
    if (argc < 2 || argv[1][0] != '/')
        return error_set(err, "slurmd starts this program; see weft-agent(8)");
    for (int i = 2; i < argc; i++) {
        char *value = strchr(argv[i], '=');
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)strcspn(argv[i], "="), argv[i]);
        int status = agent_settings_set(&agent->settings, key, value ? value + 1 : "yes", err);
        if (status <= 0)
            return status < 0 ? error_wrap(err, "%s", key)
                              : error_set(err, "%s is not a setting", key);
    }
    agent->state_dir = argv[1];
    return step_registry_open(&agent->registry, argv[1], err);
}

/* Lets slurmd go on, and keeps none of its files but the pipe. */
static int detach(const struct step_registry *registry, struct errmsg *err)
{
    int log = openat(registry->dir_fd, "agent.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (log < 0 || daemon(0, 1) < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
        return error_set(err, "cannot start in %s: %s", registry->path, strerror(errno));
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
