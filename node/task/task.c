#include "node/task/task.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/util/array.h"
#include "model/affinity/tiers.h"
#include "node/topo/cpuset.h"
#include "node/topo/memory.h"

void task_print(const char *format, ...)
{
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    dprintf(STDERR_FILENO, "weft: %s\n", line);
}

static const char *host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    gethostname(name, sizeof name - 1);
    return name;
}

/* The package of each task's mask. Returns an array that the caller frees, or NULL
 * unless Slurm has kept every task to one package. */
static int *read_packages(const struct task *task)
{
    char *masks = task->slurm_masks ? strdup(task->slurm_masks) : NULL, *rest = masks;
    int *packages = masks ? calloc((size_t)task->shape.tasks + 1, sizeof *packages) : NULL;
    hwloc_bitmap_t mask = hwloc_bitmap_alloc();
    int count = 0;
    for (const char *text;
         packages && mask && count < task->shape.tasks && (text = strsep(&rest, ","));) {
        struct cpu_map *cpus = hwloc_bitmap_taskset_sscanf(mask, text) == 0
                                   ? cpuset_select(task->step, mask, NULL)
                                   : NULL;
        if (cpus && cpu_map_count_domains(cpus, LEVEL_PACKAGE) == 1)
            packages[count++] = cpus->cpus[0].domain[LEVEL_PACKAGE];
        cpu_map_destroy(cpus);
    }
    hwloc_bitmap_free(mask);
    free(masks);
    if (count == task->shape.tasks)
        return packages;
    free(packages);
    return NULL;
}

static int plan_binding(const struct task *task, struct binding *binding, struct errmsg *err)
{
    hwloc_bitmap_t permitted = cpuset_get_permitted(err);
    struct cpu_map *usable = permitted ? cpuset_select(task->step, permitted, err) : NULL;
    int status = -1;
    if (usable) {
        int *packages = read_packages(task);
        struct node_allocation allocation = {task->node, task->job, usable, packages};
        status =
            binding_plan(&allocation, &task->options, &task->shape, task->local_rank, binding, err);
        free(packages);
    }
    cpu_map_destroy(usable);
    hwloc_bitmap_free(permitted);
    return status;
}

static int bind_cpus(const struct cpu_map *cpus, struct errmsg *err)
{
    hwloc_bitmap_t wanted = cpuset_of_map(cpus, err);
    hwloc_bitmap_t actual = NULL;
    if (wanted && cpuset_set_affinity(wanted, err) == 0)
        actual = cpuset_get_affinity(0, err);
    int status = actual ? 0 : -1;
    if (actual && !hwloc_bitmap_isequal(wanted, actual))
        status = error_set(err, "the kernel granted only %d of the %d CPUs planned",
                           hwloc_bitmap_weight(actual), cpus->count);
    hwloc_bitmap_free(actual);
    hwloc_bitmap_free(wanted);
    return status;
}

/* Applies the policy, and describes the one that is then in force. */
static int bind_memory(const struct task *task, const struct memory_policy *policy, char *in_force,
                       size_t size, struct errmsg *err)
{
    struct memory_policy actual = {.mode = POLICY_DEFAULT};
    if (memory_policy_available()) {
        /* Every program that a script starts would inherit its policy, whichever CPUs it uses. */
        bool apply = !task->is_script || policy->mode == POLICY_STRICT;
        if ((apply && memory_policy_set(policy, err) < 0) || memory_policy_get(&actual, err) < 0)
            return -1;
    } else if (cpu_map_count_domains(task->node, LEVEL_NUMA) > 1 &&
               policy->mode != POLICY_DEFAULT) {
        if (policy->mode == POLICY_STRICT)
            return error_set(err,
                             "the kernel refuses memory policies; leave out --lane-mem=strict");
        if (task->prints_notes)
            task_print("the kernel refuses memory policies, so memory is not bound");
    }
    memory_policy_describe(&actual, in_force, size);
    return 0;
}

static void set_openmp_defaults(const struct task *task, const struct binding *binding)
{
    const struct cpu_map *cpus = binding->cpus;
    const struct environment *env = task->env;
    const char *requested = environment_get(env, "OMP_NUM_THREADS");
    long threads = requested ? strtol(requested, NULL, 10) : binding->cpus_per_task;
    if (task->prints_notes && threads > cpus->count)
        task_print("OMP_NUM_THREADS is %ld, but a task has %d CPU%s; give this step "
                   "--cpus-per-task=%ld",
                   threads, cpus->count, PLURAL(cpus->count), threads);
    /* Lending moves threads itself, and may use more of them than the task has CPUs. */
    if ((task->options.slack & (SLACK_LEND | SLACK_ELASTIC)) == SLACK_LEND)
        return;

    /* OMP_PLACES is left unset: it pins the first thread, and so all that the program starts. */
    char number[16];
    snprintf(number, sizeof number, "%d", binding->cpus_per_task);
    environment_add_default(env, "OMP_NUM_THREADS", number);
}

static void set_launcher_defaults(const struct task *task)
{
    /* By default, mpirun would bind ranks to the node's first cores, the partner's included. */
    environment_add_default(task->env, "OMPI_MCA_hwloc_base_binding_policy", "none");
    environment_add_default(task->env, "PRTE_MCA_hwloc_default_binding_policy", "none");

    char *list = cpuset_list_map(task->job, NULL);
    char *value;
    if (list && asprintf(&value, "%s:%s", host_name(), list) >= 0) {
        environment_add(task->env, JOB_CPUS_VARIABLE, value);
        free(value);
    }
    free(list);
}

static void export_fast_tier(const struct task *task)
{
    char list[256] = "";
    for (int i = 0, last = NO_MEMORY_NODE; i < task->node->count; i++) {
        int node = tiers_of_cpu(&task->node->cpus[i]).fast;
        if (node != last && node != NO_MEMORY_NODE)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%d", *list ? "," : "",
                     node);
        last = node;
    }
    if (*list)
        environment_add(task->env, FAST_TIER_VARIABLE, list);
}

static void export_binding(const struct task *task, const struct binding *binding,
                           const char *memory)
{
    char *list = cpuset_list_map(binding->cpus, NULL);
    char *text;
    const char *lane = binding->off_lane ? "none" : binding->lane ? "1" : "0";
    if (list && asprintf(&text, "lane=%s cpus=%s memory=%s", lane, list, memory) >= 0) {
        environment_add(task->env, "WEFT_BINDING", text);
        if (task->options.print_binding && task->is_script)
            task_print("script on %s: %s", host_name(), text);
        else if (task->options.print_binding)
            task_print("task %ld on %s: %s", task->rank, host_name(), text);
        free(text);
    }
    free(list);
}

int task_bind(const struct task *task, struct errmsg *err)
{
    struct binding binding = {0};
    char memory[256];
    if (plan_binding(task, &binding, err) < 0 || bind_cpus(binding.cpus, err) < 0 ||
        bind_memory(task, &binding.memory, memory, sizeof memory, err) < 0) {
        cpu_map_destroy(binding.cpus);
        return error_wrap(err, "cannot %s on %s", task->options.spread ? "spread" : "stripe",
                          host_name());
    }
    if (binding.off_lane && task->prints_notes)
        task_print("the step was given too few cores to keep to one lane, so it uses them all; "
                   "allocate whole nodes (--exclusive) and leave out --exact");
    if (task->local_rank == WHOLE_LANE)
        set_launcher_defaults(task);
    else
        set_openmp_defaults(task, &binding);
    export_binding(task, &binding, memory);
    export_fast_tier(task);
    cpu_map_destroy(binding.cpus);
    return 0;
}
