/* weft exec: binds one rank that mpirun started, and executes its program. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/lib/args.h"
#include "cli/lib/command.h"
#include "cli/lib/output.h"
#include "common/job/request.h"
#include "common/util/array.h"
#include "common/util/parse.h"
#include "node/task/task.h"
#include "node/topo/cpuset.h"
#include "node/topo/topology.h"

/* The same as a shell's. */
enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

/* How each launcher tells a rank its numbers. */
static const struct launcher {
    const char *local_rank, *local_size, *rank;
} launchers[] = {
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", "PMI_RANK"},
    {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_RANK"},
};

/* Does not change *value if the variable is unset. */
static int read_variable(const char *name, long min, long max, long *value, struct errmsg *err)
{
    const char *text = environment_get(&own_environment, name);
    if (text && parse_long(text, min, max, value, err) < 0)
        return error_wrap(err, "%s", name);
    return 0;
}

/* Without a launcher, the program is the node's only task. */
static int read_rank_numbers(struct task *task, struct errmsg *err)
{
    long local_rank = 0, local_size = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++) {
        const struct launcher *launcher = &launchers[i];
        if (!getenv(launcher->local_rank))
            continue;
        if (read_variable(launcher->local_size, 1, MAX_CPUS, &local_size, err) < 0 ||
            read_variable(launcher->local_rank, 0, local_size - 1, &local_rank, err) < 0 ||
            read_variable(launcher->rank, 0, INT_MAX, &task->rank, err) < 0)
            return -1;
        break;
    }
    task->local_rank = (int)local_rank;
    task->shape.tasks = (int)local_size;
    task->prints_notes = task->rank == 0;
    return 0;
}

static hwloc_bitmap_t find_job_cpus(struct errmsg *err)
{
    const char *held = environment_get(&own_environment, JOB_CPUS_VARIABLE);
    if (!held)
        return cpuset_get_permitted(err);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    size_t length = strlen(host);
    if (strncmp(held, host, length) == 0 && held[length] == ':')
        return cpuset_parse(held + length + 1, err);
    /* The launcher forwarded another node's value. Its daemon here is bound to this node's lane. */
    return cpuset_get_affinity(getppid(), err);
}

static int bind_rank(struct task *task, struct errmsg *err)
{
    struct cpu_map *node = topology_read_machine(TOPOLOGY_WHOLE, err);
    hwloc_bitmap_t held = node ? find_job_cpus(err) : NULL;
    struct cpu_map *job = held ? cpuset_select(node, held, err) : NULL;
    int status = -1;
    if (job) {
        task->node = node;
        task->job = task->step = job;
        status = task_bind(task, err);
    }
    cpu_map_destroy(job);
    hwloc_bitmap_free(held);
    cpu_map_destroy(node);
    return status;
}

static int read_options(const char *const typed[OPTION_COUNT], struct job_options *options,
                        struct errmsg *err)
{
    struct request request = {0}, given = {0};
    for (int id = 0; id < OPTION_COUNT; id++)
        if (typed[id] && request_set(&given, id, typed[id], err) < 0)
            return -1;
    if (request_read_variables(&request, &own_environment, err) < 0)
        return -1;
    request_override(&request, &given);
    if (request_resolve(&request, options, err) < 0)
        return -1;
    if (!job_options_want_lane(options))
        return error_set(
            err,
            "there is no lane to bind to; give --stripe or --spread to weft exec or to the job");
    return 0;
}

/* The job's own -c and --hint apply unless the command line overrides them. */
static int read_shape(long cpus_per_task, int hint, struct task_shape *shape, struct errmsg *err)
{
    const char *job_hint = getenv("SLURM_HINT");
    long threads_per_core = 0;
    if (cpus_per_task == 0 &&
        read_variable("SLURM_CPUS_PER_TASK", 1, MAX_CPUS, &cpus_per_task, err) < 0)
        return -1;
    read_variable("SLURM_THREADS_PER_CORE", 1, 1, &threads_per_core, NULL);
    if (hint < 0)
        hint = threads_per_core == 1 || (job_hint && strstr(job_hint, "nomultithread"));
    shape->cpus_per_task = (int)MAX(cpus_per_task, 1);
    shape->meaning = hint ? CPU_IS_FIRST_THREAD : CPU_IS_THREAD;
    return 0;
}

static int run(int argc, char **argv)
{
    static const char *const hints[] = {"multithread", "nomultithread", NULL};
    const char *typed[OPTION_COUNT] = {0};
    bool spread = false, isolate = false, print = false, json = false;
    long cpus_per_task = 0;
    int hint = -1;
    const struct arg args[] = {
        {"stripe", "0|1", "take this lane of whole nodes", .bare = "yes",
         .text = &typed[OPTION_STRIPE]},
        {"spread", NULL, "take lane 0 of whole nodes", .flag = &spread},
        {"isolate", NULL, "lanes of whole NUMA nodes or caches", .flag = &isolate},
        {"cpus-per-task", "C", "hardware threads for each rank (the job's -c, or 1)",
         .whole = &cpus_per_task, .min = 1, .max = MAX_CPUS},
        {"hint", "nomultithread", "use and count one thread of each core", .choice = &hint,
         .choices = hints},
        {"lane-mem", "local|strict|off", "how memory is bound (local)",
         .text = &typed[OPTION_LANE_MEM]},
        {"lane-print", NULL, "print the binding on standard error", .flag = &print},
        {"json", NULL, "print the binding as a line of JSON on standard error", .flag = &json},
        {0}};
    int program = args_parse(
        &(struct usage){"exec", "PROGRAM [ARGUMENT...]",
                        "Binds one rank to its share of the job's lane, and runs PROGRAM:\n"
                        "  mpirun weft exec ./solver",
                        args, .min_operands = 1, .max_operands = -1, .runs_command = true},
        argc, argv);
    typed[OPTION_SPREAD] = spread ? "yes" : NULL;
    typed[OPTION_ISOLATE] = isolate ? "yes" : NULL;
    typed[OPTION_LANE_PRINT] = print ? "yes" : NULL;

    struct errmsg err;
    struct task task = {.env = &own_environment};
    if (read_options(typed, &task.options, &err) < 0 ||
        read_shape(cpus_per_task, hint, &task.shape, &err) < 0 ||
        read_rank_numbers(&task, &err) < 0 || bind_rank(&task, &err) < 0)
        return output_failure(&err);
    if (json) {
        json_object *line = json_object_new_object();
        json_object_object_add(line, "rank", json_object_new_int64(task.rank));
        json_object_object_add(line, "binding", json_object_new_string(getenv("WEFT_BINDING")));
        fprintf(stderr, "%s\n", json_object_to_json_string(line));
        json_object_put(line);
    }

    execvp(argv[program], argv + program);
    int cause = errno;
    output_note("cannot run %s: %s", argv[program], strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

const struct command command_exec = {"exec", "bind one rank of an mpirun, and run a program", run};
