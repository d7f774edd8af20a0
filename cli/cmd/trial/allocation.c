#include "cli/cmd/trial/allocation.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/job/environment.h"
#include "common/job/options.h"
#include "common/util/array.h"
#include "common/util/parse.h"
#include "node/proc/child.h"

static const char *variable(const char *name)
{
    return environment_get(&own_environment, name);
}

static int find_weft(char path[PATH_MAX], struct errmsg *err)
{
    if (!realpath("/proc/self/exe", path))
        return error_set(err, "cannot find the weft command itself: %s", strerror(errno));
    return 0;
}

/* The trial chooses every step's layout, so inherited variables must not change it. */
static void unset_layout_variables(void)
{
    static const char *const slurm_variables[] = {
        "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_SOCKET", "SLURM_HINT",
        "SLURM_CPU_BIND",        "SLURM_MEM_BIND",          "SLURM_EXACT"};
    for (size_t i = 0; i < ARRAY_LENGTH(slurm_variables); i++)
        unsetenv(slurm_variables[i]);
    for (int id = 0; id < OPTION_COUNT; id++)
        if (id != OPTION_SLACK)
            unsetenv(job_option_table[id].variable);
}

/* Two, unless the cluster has only one. */
static long default_nodes(struct errmsg *err)
{
    char *names =
        child_output((const char *[]){"sinfo", "--noheader", "--Node", "--format=%N", NULL}, err);
    if (!names)
        return error_wrap(err, "a trial requires Slurm");
    long nodes = 1;
    char *rest, *first = strtok_r(names, "\n", &rest);
    for (char *name; first && nodes == 1 && (name = strtok_r(NULL, "\n", &rest));)
        nodes += strcmp(name, first) != 0;
    free(names);
    return nodes;
}

int allocation_enter(const struct allocation_request *request, int argc, char **argv,
                     struct errmsg *err)
{
    unset_layout_variables();
    if (variable("SLURM_JOB_ID"))
        return 0;
    char weft[PATH_MAX], nodes_option[32];
    long nodes = request->nodes > 0      ? request->nodes
                 : request->is_for_sweep ? 1
                                         : default_nodes(err);
    if (nodes < 0 || find_weft(weft, err) < 0)
        return -1;
    snprintf(nodes_option, sizeof nodes_option, "--nodes=%ld", nodes);
    const char *fixed[] = {"salloc", nodes_option, "--exclusive", "--stripe=off",
                           "--job-name=weft-trial"};
    const char **words = calloc(ARRAY_LENGTH(fixed) + 6 + (size_t)argc, sizeof *words);
    if (!words)
        return error_set(err, "out of memory");
    const char **next = mempcpy(words, fixed, sizeof fixed);
    if (request->partition) {
        *next++ = "--partition";
        *next++ = request->partition;
    }
    if (request->time_limit) {
        *next++ = "--time";
        *next++ = request->time_limit;
    }
    *next++ = weft;
    memcpy(next, argv, (size_t)argc * sizeof *argv);
    execvp(words[0], (char *const *)words);
    error_format(err, "a trial requires Slurm: cannot run salloc: %s", strerror(errno));
    free(words);
    return -1;
}

/* The least in a list such as "64(x2),48". */
static long fewest_held_cpus(void)
{
    long fewest = LONG_MAX;
    for (const char *at = variable("SLURM_JOB_CPUS_PER_NODE"); at; at = strchr(at, ',')) {
        at += *at == ',';
        long cpus = strtol(at, NULL, 10);
        fewest = MIN(fewest, cpus);
    }
    return fewest;
}

static bool output_has(const char *const argv[], const char *key, const char *value)
{
    char *text = child_output(argv, NULL);
    const char *found = text ? strstr(text, key) : NULL;
    if (found) {
        found += strlen(key);
        found += strspn(found, " =");
    }
    bool matches = found && strncmp(found, value, strlen(value)) == 0;
    free(text);
    return matches;
}

/* The cores that the job holds on its smallest node. */
static long count_cores(const struct allocation *alloc, struct errmsg *err)
{
    const char *node_list = variable("SLURM_JOB_NODELIST");
    char *text =
        child_output((const char *[]){"sinfo", "--noheader", "--all", "--Node", "--format=%X %Y %c",
                                      "--nodes", node_list ? node_list : "", NULL},
                     err);
    if (!text)
        return -1;
    long held = fewest_held_cpus(), fewest_cpus = LONG_MAX, cores = 0;
    for (char *at = text; *at; at += strcspn(at, "\n"), at += *at == '\n') {
        long sockets = strtol(at, &at, 10), each = strtol(at, &at, 10), cpus = strtol(at, &at, 10);
        if (cpus > 0 && cpus < fewest_cpus) {
            fewest_cpus = cpus;
            cores = MIN(held, cpus) * sockets * each / cpus;
        }
    }
    free(text);
    if (fewest_cpus == LONG_MAX)
        return error_set(err, "sinfo does not describe the nodes of job %s", alloc->job_id);
    /* Cores that are set aside for the system are missing even from an exclusive job. From Slurm
     * 26.05, other jobs also have OverSubscribe=NO. */
    const char *const show_job[] = {"scontrol", "show", "job", alloc->job_id, NULL};
    if (held < fewest_cpus && (!output_has(show_job, " OverSubscribe", "NO") ||
                               output_has(show_job, " Exclusive", "NO ")))
        return error_set(err,
                         "a trial requires whole nodes, but job %s holds %ld of a node's %ld "
                         "CPUs; submit it with --exclusive",
                         alloc->job_id, held, fewest_cpus);
    return cores;
}

static int fit_tasks(struct allocation *alloc, long cores, struct errmsg *err)
{
    if (alloc->is_for_sweep) {
        if (alloc->tasks == 0)
            alloc->tasks = alloc->nodes * MAX(cores / alloc->cores_per_task, 1);
        return 0;
    }
    long capacity = alloc->nodes * (cores / 2 / alloc->cores_per_task);
    if (capacity == 0)
        return error_set(err, "a task of %ld core%s does not fit a lane of %ld",
                         alloc->cores_per_task, PLURAL(alloc->cores_per_task), cores / 2);
    if (alloc->tasks == 0)
        alloc->tasks = capacity;
    if (alloc->tasks > capacity)
        return error_set(err,
                         "one lane of %ld node%s can hold %ld task%s, not %ld; give more "
                         "--nodes or fewer --ntasks",
                         alloc->nodes, PLURAL(alloc->nodes), capacity, PLURAL(capacity),
                         alloc->tasks);
    if (alloc->tasks < alloc->nodes)
        return error_set(err, "%ld task%s cannot be spread over %ld nodes; give fewer --nodes",
                         alloc->tasks, PLURAL(alloc->tasks), alloc->nodes);
    return 0;
}

int allocation_inspect(struct allocation *alloc, const struct allocation_request *request,
                       struct errmsg *err)
{
    *alloc = (struct allocation){.job_id = variable("SLURM_JOB_ID"),
                                 .is_for_sweep = request->is_for_sweep,
                                 .tasks = request->tasks,
                                 .cores_per_task = request->cores_per_task};
    const char *text = variable("SLURM_JOB_NUM_NODES");
    long held;
    if (parse_long(text ? text : "", 1, INT_MAX, &held, err) < 0)
        return error_wrap(err, "SLURM_JOB_NUM_NODES");
    if (request->nodes > held)
        return error_set(err, "--nodes=%ld is more than the %ld of job %s", request->nodes, held,
                         alloc->job_id);
    alloc->nodes = request->nodes > 0      ? request->nodes
                   : request->is_for_sweep ? held
                                           : MAX(held - held % 2, 1);
    long cores = count_cores(alloc, err);
    if (cores < 0 || fit_tasks(alloc, cores, err) < 0)
        return -1;
    alloc->mpi = request->mpi ? request->mpi : variable("SLURM_MPI_TYPE");
    return find_weft(alloc->weft, err);
}
