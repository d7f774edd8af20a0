#include "selector/lua/job_fields.h"

#include <limits.h>
#include <stdio.h>

#include "common/util/array.h"
#include "model/submit/tres.h"

/* Slurm's values for a field that is not set, and for `shared` in an exclusive job. */
#define NO_VAL 0xfffffffeL
#define NO_VAL16 0xfffeL
#define SHARED_NONE "0"

const char *job_fields_text(lua_State *lua, const char *name)
{
    return field_text(lua, ARGUMENT_JOB, name);
}

static long number_below(lua_State *lua, const char *name, long unset)
{
    const char *text = job_fields_text(lua, name);
    double value = text ? strtod(text, NULL) : 0;
    return value > 0 && value < (double)unset ? (long)value : 0;
}

long job_fields_number(lua_State *lua, const char *name)
{
    return number_below(lua, name, NO_VAL);
}

static bool is_zero(lua_State *lua, const char *name)
{
    const char *text = job_fields_text(lua, name);
    return text && strtod(text, NULL) == 0;
}

struct job_request job_fields_read(lua_State *lua)
{
    struct job_request job = {
        .shape = {.min_nodes = job_fields_number(lua, "min_nodes"),
                  .max_nodes = job_fields_number(lua, "max_nodes"),
                  .tasks = job_fields_number(lua, "num_tasks"),
                  .tasks_per_node = number_below(lua, "ntasks_per_node", NO_VAL16),
                  .tasks_per_socket = number_below(lua, "ntasks_per_socket", NO_VAL16),
                  .tasks_per_core = number_below(lua, "ntasks_per_core", NO_VAL16),
                  .threads_per_core = number_below(lua, "threads_per_core", NO_VAL16),
                  .cpus_per_task = number_below(lua, "cpus_per_task", NO_VAL16),
                  .min_cpus_per_node = number_below(lua, "pn_min_cpus", NO_VAL16),
                  .memory_per_node_mb = job_fields_number(lua, "min_mem_per_node"),
                  .memory_per_cpu_mb = number_below(lua, "min_mem_per_cpu", INT_MAX)},
        .script = job_fields_text(lua, "script"),
        .tres_per_job = job_fields_text(lua, "tres_per_job"),
        .tres_per_node = job_fields_text(lua, "tres_per_node"),
        .tres_per_socket = job_fields_text(lua, "tres_per_socket"),
        .tres_per_task = job_fields_text(lua, "tres_per_task"),
        .cpus_per_tres = job_fields_text(lua, "cpus_per_tres"),
        .tasks_per_gpu = number_below(lua, "ntasks_per_tres", NO_VAL16),
        .exclusive = is_zero(lua, "shared"),
        .heterogeneous = is_zero(lua, "het_job_offset") || job_fields_number(lua, "het_job_offset"),
        .asks_for_all_memory = is_zero(lua, "min_mem_per_node") || is_zero(lua, "min_mem_per_cpu"),
    };
    job.shape.gpus = tres_gpu_count(job.tres_per_job);
    job.shape.gpus_per_task = tres_gpu_count(job.tres_per_task);
    job.names_cpus_per_task = job.shape.cpus_per_task > 1;
    job.names_memory = job.shape.memory_per_node_mb || job.shape.memory_per_cpu_mb ||
                       job.asks_for_all_memory || job_fields_text(lua, "mem_per_tres");
    return job;
}

static void set_number(lua_State *lua, const char *name, long number)
{
    char text[24];
    snprintf(text, sizeof text, "%ld", number);
    if (number)
        field_set(lua, ARGUMENT_JOB, name, text);
}

/* Lua cannot unset a variable. The SPANK plugin removes one that is empty. */
static void update_variable(lua_State *lua, const char *name, long before, long after)
{
    char text[24] = "";
    if (after)
        snprintf(text, sizeof text, "%ld", after);
    if (after != before)
        field_set(lua, ARGUMENT_ENVIRONMENT, name, text);
}

void job_fields_write_shape(lua_State *lua, const struct shape *before, const struct shape *shape)
{
    set_number(lua, "min_nodes", shape->min_nodes);
    set_number(lua, "max_nodes", shape->max_nodes);
    set_number(lua, "num_tasks", shape->tasks);
    set_number(lua, "ntasks_per_node", shape->tasks_per_node ? shape->tasks_per_node : NO_VAL16);
    set_number(lua, "ntasks_per_socket", shape->tasks_per_socket);
    set_number(lua, "pn_min_cpus", shape->min_cpus_per_node);
    set_number(lua, "min_mem_per_node", shape->memory_per_node_mb);
    set_number(lua, "min_cpus", MAX(job_fields_number(lua, "min_cpus"), shape->min_nodes));

    update_variable(lua, "SLURM_NTASKS", before->tasks, shape->tasks);
    update_variable(lua, "SLURM_NTASKS_PER_NODE", before->tasks_per_node, shape->tasks_per_node);
    update_variable(lua, "SLURM_NTASKS_PER_SOCKET", before->tasks_per_socket,
                    shape->tasks_per_socket);
}

void job_fields_add_tres(lua_State *lua, const char *tres)
{
    const char *held = job_fields_text(lua, "tres_per_node");
    char *list;
    if (asprintf(&list, "%s%s%s", held ? held : "", held ? "," : "", tres) < 0)
        return;
    field_set(lua, ARGUMENT_JOB, "tres_per_node", list);
    free(list);
}

void job_fields_place(lua_State *lua, const struct submission *submission,
                      const struct placement_request *placement)
{
    const struct shape *shape = &submission->shape;
    char share[TRES_SHARE_BYTES];
    if (placement->divides_gpus &&
        tres_divide_gpus(submission->job.tres_per_job, shape->min_nodes, share))
        job_fields_add_tres(lua, share);
    set_number(lua, "max_nodes",
               placement->divides_gpus ? shape->min_nodes : placement->most_nodes);
    if (*placement->slots)
        field_set(lua, ARGUMENT_ENVIRONMENT, SCRIPT_VARIABLE_PREFIX SLOTS_VARIABLE,
                  placement->slots);
    set_number(lua, "pn_min_cpus", placement->node_cpus);
    set_number(lua, "ntasks_per_node", placement->most_tasks_per_node);
    set_number(lua, "ntasks_per_socket", placement->most_tasks_per_socket);
    if (submission->state.spread)
        field_set(lua, ARGUMENT_JOB, "shared", SHARED_NONE);
}
