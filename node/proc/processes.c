#include "node/proc/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "node/sysfs/sysfs.h"

#define IDLE_CPU_SHARE 0.1
#define MIN_AGE_S 1.0

/* Columns of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_TERMINAL = 7,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_START_TIME = 22
};

static bool read_process(pid_t pid, struct process *process)
{
    char text[1024];
    if (sysfs_text(text, sizeof text, "/proc/%d/stat", (int)pid) < 0)
        return false;

    /* The job chooses the command name, which may contain brackets and spaces. */
    char *cursor = strrchr(text, ')');
    if (!cursor || strlen(cursor) < 4)
        return false;
    char state = cursor[2];
    cursor += 3;
    unsigned long long column[STAT_START_TIME + 1];
    for (int i = STAT_STATE + 1; i <= STAT_START_TIME; i++)
        column[i] = strtoull(cursor, &cursor, 10);

    double tick_s = 1.0 / (double)sysconf(_SC_CLK_TCK);
    double age_s =
        seconds_of(clock_read_ns(CLOCK_BOOTTIME)) - tick_s * (double)column[STAT_START_TIME];
    double cpu_s = tick_s * (double)(column[STAT_USER_TIME] + column[STAT_SYSTEM_TIME]);
    *process = (struct process){
        .pid = pid,
        .parent = (pid_t)column[STAT_PARENT],
        .start_ticks = column[STAT_START_TIME],
        .stopped = state == 'T' || state == 't',
        .has_terminal = column[STAT_TERMINAL] != 0,
        .mostly_idle = age_s < MIN_AGE_S || cpu_s < IDLE_CPU_SHARE * age_s,
    };
    return state != 'Z' && state != 'X';
}

static int compare_pids(const void *a, const void *b)
{
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static bool descends_from(const struct process *process, pid_t stepd_pid, const struct process *all,
                          size_t count)
{
    /* A list that was read while pids were being reused could hold a cycle. */
    for (size_t depth = 0; process && depth < count; depth++) {
        if (process->parent == stepd_pid)
            return true;
        struct process key = {.pid = process->parent};
        process = bsearch(&key, all, count, sizeof *all, compare_pids);
    }
    return false;
}

static size_t read_user_processes(DIR *proc, uid_t uid, struct process *all)
{
    size_t count = 0;
    for (struct dirent *entry; count < PROCESSES_MAX && (entry = readdir(proc));) {
        long pid = strtol(entry->d_name, NULL, 10);
        struct stat status;
        if (pid > 1 && fstatat(dirfd(proc), entry->d_name, &status, 0) == 0 && status.st_uid == uid)
            count += read_process((pid_t)pid, &all[count]);
    }
    qsort(all, count, sizeof *all, compare_pids);
    return count;
}

int process_list_scan(struct process_list *list, pid_t stepd_pid, uid_t uid, struct errmsg *err)
{
    process_list_clear(list);
    /* Every process descends from pids 0 and 1, and listed processes may be signalled. */
    if (stepd_pid <= 1)
        return error_set(err, "process %d is not a slurmstepd", (int)stepd_pid);
    struct process *all = malloc(PROCESSES_MAX * sizeof *all);
    DIR *proc = all ? opendir("/proc") : NULL;
    size_t count = 0;
    if (proc) {
        count = read_user_processes(proc, uid, all);
        closedir(proc);
        list->processes = calloc(count + 1, sizeof *list->processes);
    }
    if (!list->processes) {
        error_format(err, "failed to list processes: %s", strerror(errno));
        count = 0;
    }
    for (size_t i = 0; i < count; i++)
        if (descends_from(&all[i], stepd_pid, all, count))
            list->processes[list->count++] = all[i];
    free(all);
    return list->processes ? 0 : -1;
}

void process_list_clear(struct process_list *list)
{
    free(list->processes);
    *list = (struct process_list){0};
}

int process_open(const struct process *process, const char *name)
{
    int fd = sysfs_open(O_RDONLY, "/proc/%d/%s", (int)process->pid, name);
    struct process now;
    if (fd >= 0 && !(read_process(process->pid, &now) && now.start_ticks == process->start_ticks)) {
        close(fd);
        return -1;
    }
    return fd;
}
