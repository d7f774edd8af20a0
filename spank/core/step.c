#include "spank/core/step.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "common/util/parse.h"
#include "model/sched/step_shape.h"
#include "node/task/task.h"
#include "node/topo/cpuset.h"
#include "node/topo/topology_file.h"
#include "spank/core/config.h"
#include "spank/core/vouch.h"

static struct {
    enum {
        STEP_PLAIN,
        STEP_IGNORED, /* it has options, but this node is off */
        STEP_READY,
        STEP_FAILED
    } state;
    struct step step;
    struct request request;
    struct errmsg error;
    struct cpu_map *node, *job_cores, *step_cores; /* NULL if they are not known */
    struct errmsg cores_error;
    bool prints_notes;
    bool slack_by_default;
} current;

const char *step_getenv(const char *name)
{
    char **entries = NULL;
    spank_get_item(current.step.spank, S_JOB_ENV, &entries);
    size_t length = strlen(name);
    for (; entries && *entries; entries++)
        if (strncmp(*entries, name, length) == 0 && (*entries)[length] == '=')
            return *entries + length + 1;
    return NULL;
}

static const char *job_getenv(const char *name, void *context)
{
    (void)context;
    return step_getenv(name);
}

static void job_setenv(const char *name, const char *value, void *context)
{
    (void)context;
    if (value)
        spank_setenv(current.step.spank, name, value, 1);
    else
        spank_unsetenv(current.step.spank, name);
}

static const struct environment job_environment = {job_getenv, job_setenv, NULL};

void step_setenv(const char *name, const char *value)
{
    environment_add(&job_environment, name, value);
}

void step_notify(const char *format, ...)
{
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    if (current.prints_notes)
        task_print("%s", line);
}

static uint32_t get_item(enum spank_item which)
{
    uint32_t value = 0;
    spank_get_item(current.step.spank, which, &value);
    return value;
}

/* The components of a heterogeneous job have consecutive ids, and all see the first one's in
 * SLURM_JOB_ID. */
static const char *find_sent_request(void)
{
    const char *first_id = environment_get(&job_environment, "SLURM_JOB_ID");
    long first = current.step.job_id;
    if (first_id)
        parse_long(first_id, 0, first, &first, NULL);
    const char *sent =
        environment_get(&job_environment, request_variable(current.step.job_id - first));
    return sent ? sent : environment_get(&job_environment, request_variable(0));
}

/* A job that runs as written must not pass its request on to its steps, or to jobs that it submits.
 */
static void remove_dropped_request(void)
{
    const char *stripe = job_option_table[OPTION_STRIPE].variable;
    option_copies_remove(&job_environment);
    if (request_is_empty(&current.request))
        job_setenv(request_variable(0), NULL, NULL);
    /* --stripe=auto has overridden the variable, and must do so for the steps too. */
    if (!step_getenv(OFF_VARIABLE) && step_getenv(stripe))
        job_setenv(stripe, "auto", NULL);
}

/* When it reshapes a job, the controller can empty a variable but not remove it. */
static void remove_emptied_variable(const char *name)
{
    const char *value = step_getenv(name);
    if (value && !*value)
        job_setenv(name, NULL, NULL);
}

static int read_request(const struct request *given, struct errmsg *err)
{
    /* A job that was submitted through the API has only its variables and Slurm's copy of the
     * options. */
    const char *text = find_sent_request();
    struct request sent = {0};
    if (request_read_variables(&current.request, &job_environment, err) < 0 ||
        (text && request_decode(&sent, text, err) < 0))
        return -1;
    request_override(&current.request, text ? &sent : given);
    if (request_settle(&current.request, &job_environment))
        remove_dropped_request();
    return request_resolve(&current.request, &current.step.options, err);
}

static struct cpu_map *allocated_cores(enum spank_item which, struct errmsg *err)
{
    char *list = NULL;
    spank_get_item(current.step.spank, which, &list);
    return cpuset_select_cores(current.node, list ? list : "", err);
}

static void find_cores(void)
{
    struct errmsg *err = &current.cores_error;
    if (plugin_config()->bind)
        current.node = topology_file_cached(plugin_state_dir(NULL), err);
    if (current.node)
        current.job_cores = allocated_cores(S_JOB_ALLOC_CORES, err);
    if (current.job_cores)
        current.step_cores =
            allocated_cores(current.step.is_script ? S_JOB_ALLOC_CORES : S_STEP_ALLOC_CORES, err);

    bool known = current.step_cores;
    current.step.job_cpus = known ? cpuset_of_map(current.job_cores, err) : hwloc_bitmap_alloc();
    current.step.step_cpus = known ? cpuset_of_map(current.step_cores, err) : hwloc_bitmap_alloc();
}

/* mpirun starts its daemons through srun. They are not tasks, but they start the tasks. */
static bool runs_launcher_daemon(void)
{
    static const char *const daemons[] = {
        "orted", "prted", "hydra_pmi_proxy", "pmi_proxy", "hydra_bstrap_proxy", NULL};
    int argc = 0;
    int index;
    char **argv = NULL;
    spank_get_item(current.step.spank, S_JOB_ARGV, &argc, &argv);
    return argc > 0 && argv && parse_choice(basename(argv[0]), daemons, &index, NULL) == 0;
}

/* A user who preloads the library has asked for what it does without Slurm. */
static bool gets_default_slack(void)
{
    const char *preloaded = step_getenv("LD_PRELOAD");
    return plugin_config()->slack && !plugin_config()->off && !step_getenv(OFF_VARIABLE) &&
           !*current.request.values[OPTION_SLACK] && !(preloaded && strstr(preloaded, "libweft"));
}

void step_open(spank_t spank, const struct request *given)
{
    struct step *step = &current.step;
    step->spank = spank;
    step->job_id = get_item(S_JOB_ID);
    step->step_id = get_item(S_JOB_STEPID);
    if (step->step_id == SLURM_EXTERN_CONT)
        return;
    step->local_tasks = (int)get_item(S_JOB_LOCAL_TASK_COUNT);
    step->node_index = (int)get_item(S_JOB_NODEID);
    step->node_count = (int)get_item(S_JOB_NNODES);
    step->is_script = step->step_id == SLURM_BATCH_SCRIPT ||
                      step->step_id == SLURM_INTERACTIVE_STEP || runs_launcher_daemon();
    spank_get_item(spank, S_JOB_UID, &step->uid);

    bool off = plugin_config()->off;
    remove_emptied_variable("SLURM_NTASKS_PER_NODE");
    if (read_request(given, &current.error) < 0) {
        current.state = off ? STEP_IGNORED : STEP_FAILED;
        return;
    }
    bool is_plain = request_is_empty(&current.request);
    if (is_plain && !plugin_config()->slack)
        return;
    environment_withdraw(&job_environment, false);
    current.slack_by_default = gets_default_slack();
    if (current.slack_by_default)
        slack_modes_parse(plugin_config()->slack, &step->options.slack, NULL);
    else if (is_plain)
        return;
    /* A script passes the options on even then, because its steps may run on other nodes. */
    if (!off || step->is_script)
        request_export(&current.request, &job_environment);
    if (off) {
        current.state = STEP_IGNORED;
        return;
    }
    step->is_only_step = step->step_id == 0 && current.request.flags & ONLY_STEP;
    find_cores();
    current.state = step->job_cpus && step->step_cpus ? STEP_READY
                    : is_plain                        ? STEP_PLAIN
                                                      : STEP_FAILED;
    current.error = current.cores_error;
}

const struct step *step_current(spank_t spank)
{
    current.step.spank = spank;
    return current.state == STEP_READY ? &current.step : NULL;
}

static struct task_shape task_shape(void)
{
    struct task_shape shape = {.tasks = current.step.local_tasks,
                               .cpus_per_task = (int)current.request.cpus_per_task};
    if (shape.cpus_per_task == 0)
        shape.cpus_per_task = (int)get_item(S_STEP_CPUS_PER_TASK);
    if (shape.cpus_per_task == 0)
        shape.cpus_per_task = 1;

    uint16_t slurm_cpus = 0;
    spank_get_item(current.step.spank, S_JOB_NCPUS, &slurm_cpus);
    if (current.request.flags & ONE_THREAD_PER_CORE)
        shape.meaning = CPU_IS_FIRST_THREAD;
    else if (slurm_cpus == cpu_map_count_domains(current.step_cores, LEVEL_CORE))
        shape.meaning = CPU_IS_CORE;

    struct written_job written;
    if (!(current.request.flags & OWN_CPU_COUNT) && shape.cpus_per_task == 1 &&
        written_job_parse(step_getenv(WRITTEN_VARIABLE), &written))
        shape.most_cpus_per_task = (int)written_job_cpu_share(
            &written, get_item(S_JOB_TOTAL_TASK_COUNT), current.step.node_count);
    return shape;
}

/* Slurm has picked each task's GPUs by the CPUs that it gave the task. */
static bool binds_gpus(void)
{
    static const char *const signs[] = {"SLURM_GPU_BIND",
                                        "SLURM_TRES_BIND",
                                        "SLURM_GPUS_PER_TASK",
                                        "SLURM_NTASKS_PER_GPU",
                                        "SLURM_NTASKS_PER_TRES",
                                        "SLURMD_TRES_BIND",
                                        NULL};
    for (const char *const *name = signs; *name; name++)
        if (step_getenv(*name) && !strstr(step_getenv(*name), "none"))
            return true;
    return false;
}

static void unset_slurm_binding(void)
{
    static const char *const stale[] = {"SLURM_CPU_BIND", "SLURM_CPU_BIND_LIST",
                                        "SLURM_CPU_BIND_TYPE", "SLURM_CPU_BIND_VERBOSE", NULL};
    for (const char *const *name = stale; *name; name++)
        job_setenv(*name, NULL, NULL);
}

static int bind_task(int local_task, struct errmsg *err)
{
    const struct step *step = &current.step;
    long flags = current.request.flags;
    if (!plugin_config()->bind)
        return 0;
    if (flags & OWN_CPU_BIND && !step->is_script) {
        step_notify("--cpu-bind was given, so it decides where tasks run, not the lane");
        return 0;
    }
    /* A job that did not insist on a lane must still run, and Slurm keeps it to its own CPUs. */
    if (!current.step_cores && step_getenv(AUTO_VARIABLE))
        return 0;
    if (!current.step_cores)
        return error_set(err,
                         "cannot bind to a lane: %s; the node's line in slurm.conf must match "
                         "'slurmd -C'",
                         current.cores_error.text);

    struct task task = {
        .env = &job_environment,
        .node = current.node,
        .job = current.job_cores,
        .step = current.step_cores,
        .options = step->options,
        .shape = task_shape(),
        .local_rank = step->is_script || flags & OVERCOMMIT ? WHOLE_LANE : local_task,
        .rank = get_item(S_TASK_GLOBAL_ID),
        .is_script = step->is_script,
        .prints_notes = current.prints_notes,
    };
    if (flags & OWN_MEM_BIND) {
        step_notify("--mem-bind was given, so it decides where memory comes from");
        task.options.memory = MEMORY_UNBOUND;
    }
    /* A script's SLURM_CPU_BIND, if it has one, is the user's choice for its steps. */
    char *masks = NULL;
    if (!step->is_script) {
        if (binds_gpus() && step_getenv("SLURM_CPU_BIND_LIST"))
            task.slurm_masks = masks = strdup(step_getenv("SLURM_CPU_BIND_LIST"));
        unset_slurm_binding();
    }
    int status = task_bind(&task, err);
    free(masks);
    return status;
}

bool step_preload(void)
{
    if (!current.step.options.slack && *current.request.values[OPTION_SLACK])
        return false;
    char library[PATH_MAX + 32];
    snprintf(library, sizeof library, "%s/libweft.so", plugin_library_dir());
    if (access(library, R_OK) < 0) {
        step_notify("slack measurement disabled: failed to read %s: %s", library, strerror(errno));
        return false;
    }
    environment_add_preload(&job_environment, library);
    return true;
}

static void configure_interposer(void)
{
    const struct step *step = &current.step;
    char name[64];
    snprintf(name, sizeof name, "weft-%u.%u.json", step->job_id, step->step_id);
    if (current.slack_by_default) {
        step_setenv(DEFAULT_SLACK_VARIABLE, plugin_config()->slack);
    } else {
        environment_add_default(&job_environment, "WEFT_PRINT", "findings");
        /* A script may run several programs, and the interposer then names each one's report. */
        if (!step->is_script)
            environment_add_default(&job_environment, "WEFT_REPORT", name);
    }
    if (!step->is_script && plugin_config()->vouch && !(current.request.flags & OWN_TASK_PROLOG))
        vouch_for_task(step);
}

static void rename_variable(const char *from, const char *to)
{
    if (step_getenv(from))
        job_setenv(to, step_getenv(from), NULL);
    job_setenv(from, NULL, NULL);
}

static void clean_environment(void)
{
    rename_variable(SCRIPT_VARIABLE_PREFIX SLOTS_VARIABLE, SLOTS_VARIABLE);
    rename_variable(SCRIPT_VARIABLE_PREFIX SLOT_NODES_VARIABLE, SLOT_NODES_VARIABLE);
    option_copies_remove(&job_environment);
    for (long component = 0; component == 0 || step_getenv(request_variable(component));
         component++)
        job_setenv(request_variable(component), NULL, NULL);
    if (current.request.cpus_per_task > 0) {
        char number[24];
        snprintf(number, sizeof number, "%ld", current.request.cpus_per_task);
        job_setenv("SLURM_CPUS_PER_TASK", number, NULL);
    }
}

void step_prepare_task(spank_t spank, int local_task)
{
    const struct step *step = step_current(spank);
    if (current.state == STEP_PLAIN)
        return;
    current.prints_notes =
        local_task == 0 && !request_is_empty(&current.request) &&
        (current.step.node_index == 0 || current.step.step_id == SLURM_BATCH_SCRIPT);
    clean_environment();
    if (current.state == STEP_IGNORED)
        return;

    struct errmsg err = current.error;
    if (!step || (job_options_want_lane(&step->options) && bind_task(local_task, &err) < 0)) {
        if (local_task == 0)
            task_print("%s", err.text);
        /* Returning an error would be ignored where the plugin is "optional". */
        _exit(EXIT_FAILURE);
    }
    if (step->options.slack && step_preload())
        configure_interposer();
}

void step_close(void)
{
    hwloc_bitmap_free(current.step.job_cpus);
    hwloc_bitmap_free(current.step.step_cpus);
    cpu_map_destroy(current.step_cores);
    cpu_map_destroy(current.job_cores);
    cpu_map_destroy(current.node);
    memset(&current, 0, sizeof current);
}
