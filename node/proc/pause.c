#include "node/proc/pause.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "node/sysfs/sysfs.h"

#define SIGNAL_BIT(number) (1ULL << ((number)-1))

/* A cgroup's freeze file, or a process and its status file. */
struct target {
    int fd;
    pid_t pid;
    int alive_fd; /* a /proc file that is much faster to read than `status`; or -1 */
};

struct pause {
    bool by_freezer;
    bool running;
    size_t count;
    struct target targets[];
};

struct signal_state {
    bool stopped;
    bool traced;
    uint64_t pending_for_thread, pending_for_process, blocked_or_caught;
};

static uint64_t status_field(const char *text, const char *label)
{
    const char *field = strstr(text, label);
    return field ? strtoull(field + strlen(label), NULL, 16) : 0;
}

static bool read_signal_state(int status_fd, struct signal_state *state)
{
    char text[16384]; /* the list of groups comes before the signals */
    ssize_t length = pread(status_fd, text, sizeof text - 1, 0);
    if (length <= 0)
        return false;
    text[length] = '\0';
    *state = (struct signal_state){
        .stopped = strstr(text, "\nState:\tT") != NULL,
        .traced = status_field(text, "\nTracerPid:") != 0,
        .pending_for_thread = status_field(text, "\nSigPnd:"),
        .pending_for_process = status_field(text, "\nShdPnd:"),
        .blocked_or_caught = status_field(text, "\nSigBlk:") | status_field(text, "\nSigCgt:"),
    };
    return true;
}

/* Weft sends SIGSTOP to the main thread, while others send it to the process. A SIGSTOP sent to a
 * process that is already stopped stays pending. So one pending for the process means that somebody
 * stopped it after us, and one pending for the thread means that somebody had stopped it before. */
static void stop_process(const struct target *target)
{
    char byte;
    if (pread(target->alive_fd, &byte, 1, 0) == 1)
        syscall(SYS_tgkill, target->pid, target->pid, SIGSTOP);
}

static void continue_process(const struct target *target, const struct signal_state *state)
{
    if ((state->pending_for_process & SIGNAL_BIT(SIGSTOP)) ||
        (state->stopped && (state->pending_for_thread & SIGNAL_BIT(SIGSTOP))))
        return;
    kill(target->pid, SIGCONT);
    /* SIGCONT discards a pending SIGTSTP, with which Slurm begins a suspension. */
    if (state->pending_for_process & SIGNAL_BIT(SIGTSTP))
        kill(target->pid, SIGTSTP);
}

/* A shell treats a stopped child on its terminal as a suspended job. Launchers such as srun and
 * mpirun report SIGCONT and forward it; they do no work, so they need not be paused. */
static bool would_notice_signals(const struct process *process, const struct signal_state *state)
{
    return process->has_terminal || state->traced ||
           (process->mostly_idle && (state->blocked_or_caught & SIGNAL_BIT(SIGCONT)));
}

static void add_processes(struct pause *pause, const struct process_list *list, bool all)
{
    for (const struct process *process = list->processes; process < list->processes + list->count;
         process++) {
        int fd = process_open(process, "status");
        if (fd < 0)
            continue;
        struct signal_state state;
        if (read_signal_state(fd, &state) && (all || !would_notice_signals(process, &state)))
            pause->targets[pause->count++] =
                (struct target){fd, process->pid, process_open(process, "oom_score_adj")};
        else
            close(fd);
    }
}

/* slurmstepd lives in .../step_N/slurm, and its tasks in the cgroups below .../step_N/user. */
static DIR *open_user_cgroup(pid_t stepd_pid)
{
    char line[PATH_MAX];
    if (sysfs_text(line, sizeof line, "/proc/%d/cgroup", (int)stepd_pid) < 0)
        return NULL;
    line[strcspn(line, "\n")] = '\0';
    char *leaf = strncmp(line, "0::/", 4) == 0 ? strrchr(line, '/') : NULL;
    if (!leaf || strcmp(leaf, "/slurm") != 0)
        return NULL;
    *leaf = '\0';
    const char *step = strrchr(line, '/');
    if (!step || strncmp(step, "/step_", 6) != 0)
        return NULL;
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/user", line + 3);
    return opendir(path);
}

static int open_freezer(DIR *parent, const char *cgroup)
{
    char path[NAME_MAX + sizeof "/cgroup.freeze"];
    snprintf(path, sizeof path, "%s/cgroup.freeze", cgroup);
    return openat(dirfd(parent), path, O_RDWR | O_CLOEXEC);
}

static void add_freezers(struct pause *pause, DIR *user)
{
    int fd = open_freezer(user, ".");
    if (fd < 0)
        return;
    char frozen = '0';
    if (read(fd, &frozen, 1) == 1 && frozen == '1')
        pause->running = false;
    close(fd);
    for (struct dirent *entry; pause->count < PROCESSES_MAX && (entry = readdir(user));)
        if (strncmp(entry->d_name, "task_", 5) == 0 &&
            (fd = open_freezer(user, entry->d_name)) >= 0)
            pause->targets[pause->count++] = (struct target){.fd = fd, .alive_fd = -1};
    pause->by_freezer = pause->count > 0;
}

static struct pause *create(pid_t stepd_pid, const struct process_list *list, bool all,
                            struct errmsg *err)
{
    struct pause *pause = malloc(sizeof *pause + PROCESSES_MAX * sizeof *pause->targets);
    if (!pause) {
        error_format(err, "failed to prepare a pause: out of memory");
        return NULL;
    }
    *pause = (struct pause){0};
    for (size_t i = 0; i < list->count; i++)
        pause->running |= !list->processes[i].stopped;
    DIR *user = open_user_cgroup(stepd_pid);
    if (user) {
        add_freezers(pause, user);
        closedir(user);
    }
    if (!pause->by_freezer)
        add_processes(pause, list, all);
    return pause;
}

struct pause *pause_create(pid_t stepd_pid, const struct process_list *list, struct errmsg *err)
{
    return create(stepd_pid, list, false, err);
}

void pause_destroy(struct pause *pause)
{
    for (size_t i = 0; pause && i < pause->count; i++) {
        close(pause->targets[i].fd);
        if (pause->targets[i].alive_fd >= 0)
            close(pause->targets[i].alive_fd);
    }
    free(pause);
}

/* A write fails only when the cgroup has gone, with its tasks. */
static void set_frozen(const struct pause *pause, const char *digit)
{
    for (size_t i = 0; i < pause->count; i++)
        if (pwrite(pause->targets[i].fd, digit, 1, 0) < 0)
            continue;
}

void pause_begin(struct pause *pause)
{
    if (pause->by_freezer)
        set_frozen(pause, "1");
    else
        for (size_t i = 0; i < pause->count; i++)
            stop_process(&pause->targets[i]);
}

static void resume(const struct pause *pause, bool all_were_stopped)
{
    if (pause->by_freezer) {
        set_frozen(pause, "0");
        return;
    }
    for (size_t i = 0; i < pause->count; i++) {
        struct signal_state state;
        if (read_signal_state(pause->targets[i].fd, &state) &&
            (all_were_stopped || state.stopped || (state.pending_for_thread & SIGNAL_BIT(SIGSTOP))))
            continue_process(&pause->targets[i], &state);
    }
}

void pause_end(struct pause *pause)
{
    resume(pause, true);
}

bool pause_step_is_running(const struct pause *pause)
{
    return pause->running;
}

int pause_recover(pid_t stepd_pid, uid_t uid, struct errmsg *err)
{
    struct process_list list = {0};
    if (process_list_scan(&list, stepd_pid, uid, err) < 0)
        return -1;
    struct pause *pause = create(stepd_pid, &list, true, err);
    process_list_clear(&list);
    if (!pause)
        return -1;
    resume(pause, false);
    pause_destroy(pause);
    return 0;
}
