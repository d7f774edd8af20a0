#include "model/submit/client_options.h"

#include <stdio.h>
#include <string.h>

#include "common/util/array.h"

int client_read_request(const struct client_options *options, struct request *request,
                        struct job_options *weft, struct errmsg *err)
{
    struct request given = {0};
    *request = given;
    if (request_read_variables(request, options->env, err) < 0)
        return -1;
    const char *text = environment_get(options->env, REQUEST_GIVEN_VARIABLE);
    if (text && request_decode(&given, text, err) < 0)
        return -1;
    request_override(request, &given);
    if (options->is_step || environment_get(options->env, OFF_VARIABLE))
        request_settle(request, options->env);
    return request_resolve(request, weft, err);
}

void client_set_number(const struct client_options *options, const char *name, long number)
{
    char text[24];
    snprintf(text, sizeof text, "%ld", number);
    options->set(name, number ? text : NULL, options->context);
}

static void change(const struct client_options *options, const char *name, long *held, long wanted)
{
    if (wanted != *held)
        client_set_number(options, name, *held = wanted);
}

void client_write_shape(struct client_options *options, const struct shape *shape)
{
    struct shape *held = &options->shape;
    if (shape->min_nodes != held->min_nodes || shape->max_nodes != held->max_nodes) {
        char range[48];
        held->min_nodes = shape->min_nodes;
        held->max_nodes = MAX(shape->min_nodes, shape->max_nodes);
        snprintf(range, sizeof range, "%ld-%ld", held->min_nodes, held->max_nodes);
        options->set("nodes", range, options->context);
    }
    change(options, "ntasks", &held->tasks, shape->tasks);
    change(options, "ntasks-per-node", &held->tasks_per_node, shape->tasks_per_node);
    change(options, "ntasks-per-socket", &held->tasks_per_socket, shape->tasks_per_socket);
    change(options, "mincpus", &held->min_cpus_per_node, shape->min_cpus_per_node);
    change(options, "mem", &held->memory_per_node_mb, shape->memory_per_node_mb);
}

bool client_divide_gpus(const struct client_options *options, const struct shape *shape)
{
    if (!options->gpus || strchr(options->gpus, ',') || options->gpus_by_other_option ||
        options->tasks_per_gpu || shape->min_nodes < 2 || shape->max_nodes != shape->min_nodes ||
        shape->gpus % shape->min_nodes)
        return false;
    const char *type_end = strrchr(options->gpus, ':');
    char text[128];
    snprintf(text, sizeof text, "%.*s%ld", type_end ? (int)(type_end + 1 - options->gpus) : 0,
             options->gpus, shape->gpus / shape->min_nodes);
    options->set("gpus-per-node", text, options->context);
    return true;
}

bool client_places_tasks(const struct client_options *options)
{
    return options->arbitrary || environment_get(options->env, "SLURM_HOSTFILE");
}

bool client_fixes_nodes(const struct client_options *options)
{
    return client_places_tasks(options) || options->has_node_file ||
           (options->lists_nodes && !options->shape.min_nodes);
}

bool client_uses_one_thread(const struct client_options *options)
{
    const char *hint = options->hint ? options->hint : "";
    return options->threads_per_core == 1 || options->tasks_per_core == 1 ||
           strstr(hint, "nomultithread") || strstr(hint, "_bound");
}
