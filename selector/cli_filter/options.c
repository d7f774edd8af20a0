#include "selector/cli_filter/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long given_or_zero(int value)
{
    return value > 0 && value < NO_VAL16 ? value : 0;
}

/* Reads a list such as "4" or "a100:2,v100:1", which may be NULL. */
static long count_gpus(const char *list)
{
    long count = 0;
    for (const char *at = list; at && *at; at += *at != '\0') {
        size_t length = strcspn(at, ":,");
        if (at[length] != ':')
            count += MIN(MAX(strtol(at, NULL, 10), 0), UINT16_MAX);
        at += length;
    }
    return count;
}

struct shape options_read_shape(const slurm_opt_t *options)
{
    return (struct shape){
        .min_nodes = options->nodes_set ? options->min_nodes : 0,
        .max_nodes = options->nodes_set ? options->max_nodes : 0,
        .tasks = options->ntasks_set ? options->ntasks : 0,
        .tasks_per_node = given_or_zero(options->ntasks_per_node),
        .tasks_per_socket = given_or_zero(options->ntasks_per_socket),
        .cpus_per_task = options->cpus_set ? options->cpus_per_task : 0,
        .min_cpus_per_node = given_or_zero(options->pn_min_cpus),
        .memory_per_node_mb =
            options->pn_min_memory < MEM_PER_CPU ? (long)options->pn_min_memory : 0,
        .gpus = count_gpus(options->gpus),
        .gpus_per_task = count_gpus(options->gpus_per_task),
        .overcommit = options->overcommit,
    };
}

static void set_number(slurm_opt_t *options, const char *name, long before, long after)
{
    char text[24];
    snprintf(text, sizeof text, "%ld", after);
    if (after == before)
        return;
    if (after)
        slurm_option_set(options, name, text, false);
    else
        slurm_option_reset(options, name);
}

void options_write_shape(slurm_opt_t *options, const struct shape *shape)
{
    struct shape before = options_read_shape(options);
    if (shape->min_nodes != before.min_nodes || shape->max_nodes != before.max_nodes) {
        char range[48];
        snprintf(range, sizeof range, "%ld-%ld", shape->min_nodes,
                 MAX(shape->min_nodes, shape->max_nodes));
        slurm_option_set(options, "nodes", range, false);
    }
    set_number(options, "ntasks", before.tasks, shape->tasks);
    set_number(options, "ntasks-per-node", before.tasks_per_node, shape->tasks_per_node);
    set_number(options, "ntasks-per-socket", before.tasks_per_socket, shape->tasks_per_socket);
    set_number(options, "mincpus", before.min_cpus_per_node, shape->min_cpus_per_node);
    set_number(options, "mem", before.memory_per_node_mb, shape->memory_per_node_mb);
}

long options_tasks_per_gpu(const slurm_opt_t *options)
{
    return given_or_zero(options->ntasks_per_gpu);
}

bool options_divide_gpus(slurm_opt_t *options, const struct shape *shape)
{
    if (!options->gpus || strchr(options->gpus, ',') || options->gpus_per_node ||
        options->gpus_per_task || options->gpus_per_socket || options_tasks_per_gpu(options) ||
        shape->min_nodes < 2 || shape->max_nodes != shape->min_nodes ||
        shape->gpus % shape->min_nodes)
        return false;
    const char *type_end = strrchr(options->gpus, ':');
    char text[128];
    snprintf(text, sizeof text, "%.*s%ld", type_end ? (int)(type_end + 1 - options->gpus) : 0,
             options->gpus, shape->gpus / shape->min_nodes);
    slurm_option_set(options, "gpus-per-node", text, false);
    return true;
}

bool options_fix_nodes(const slurm_opt_t *options)
{
    return (options->distribution & SLURM_DIST_STATE_BASE) == SLURM_DIST_ARBITRARY ||
           options->nodefile || getenv("SLURM_HOSTFILE") ||
           (options->nodelist && !options->nodes_set);
}

bool options_use_one_thread(const slurm_opt_t *options)
{
    return options->threads_per_core == 1 || options->ntasks_per_core == 1 ||
           xstrstr(options->hint, "nomultithread") || xstrstr(options->hint, "_bound");
}
