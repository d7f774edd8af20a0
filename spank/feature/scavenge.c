/* --scavenge: lets a step run on any of its job's CPUs, but only while nothing else wants them.
 *
 * The kernel compares a task's priority only with others in its own group. So the step's cgroup, or
 * without one its session's autogroup, must be idle too.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "node/sysfs/sysfs.h"
#include "node/topo/cpuset.h"
#include "spank/feature/feature.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define LOWEST_NICE 19

static bool write_and_close(int fd, int number)
{
    bool written = fd >= 0 && dprintf(fd, "%d", number) > 0;
    if (fd >= 0)
        close(fd);
    return written;
}

/* Where the files are missing, the steps have no CPU controller of their own. */
static void make_step_idle(const struct step *step, char *cgroup_line)
{
    char name[32];
    int length = snprintf(name, sizeof name, "/step_%u", step->step_id);
    char *path = strchr(cgroup_line, '/'), *found = path ? strstr(path, name) : NULL;
    if (!found || (found[length] != '/' && found[length] != '\0'))
        return;
    found[length] = '\0';
    if (strstr(cgroup_line, ":cpu,cpuacct:"))
        write_and_close(sysfs_open(O_WRONLY, CGROUP_ROOT "/cpu%s/cpu.shares", path), 2);
    else if (!write_and_close(sysfs_open(O_WRONLY, CGROUP_ROOT "%s/cpu.idle", path), 1))
        write_and_close(sysfs_open(O_WRONLY, CGROUP_ROOT "%s/cpu.weight", path), 1);
}

static void task_forked(const struct step *step, pid_t task)
{
    char cgroups[8192];
    if (!step->options.scavenge || step->is_script)
        return;
    write_and_close(sysfs_open(O_WRONLY, "/proc/%d/autogroup", (int)task), LOWEST_NICE);
    if (sysfs_text(cgroups, sizeof cgroups, "/proc/%d/cgroup", (int)task) == 0)
        for (char *rest = cgroups, *line; (line = strsep(&rest, "\n"));)
            make_step_idle(step, line);
}

/* The nice value changes nothing more, but makes the kernel count the step's time apart. */
static void task_start(const struct step *step, int local_task)
{
    (void)local_task;
    struct errmsg err;
    if (!step->options.scavenge || step->is_script)
        return;
    if (setpriority(PRIO_PROCESS, 0, LOWEST_NICE) < 0 ||
        sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) < 0)
        step_notify("--scavenge cannot lower this step's priority: %s", strerror(errno));
    if (!hwloc_bitmap_iszero(step->job_cpus) && cpuset_set_affinity(step->job_cpus, &err) < 0)
        step_notify("--scavenge leaves this step on the CPUs that Slurm chose: %s", err.text);
}

const struct feature feature_scavenge = {.task_forked = task_forked, .task_start = task_start};
