#include "model/submit/client_job.h"

#include <limits.h>

#include "common/util/array.h"

/* salloc counts a task for each socket, core or thread that is requested, and one on each
 * node for --gpus-per-task. */
static long implied_tasks(const struct client_options *options, const struct shape *shape)
{
    const long counts[] = {options->sockets_per_node, options->cores_per_socket,
                           client_uses_one_thread(options) && options->tasks_per_core != 1
                               ? 1
                               : options->threads_per_core};
    long tasks = shape->gpus_per_task ? shape->min_nodes : 0;
    for (size_t i = 0; shape->max_nodes <= shape->min_nodes && i < ARRAY_LENGTH(counts); i++)
        if (counts[i] > 0)
            tasks = MIN((tasks ? tasks : shape->min_nodes) * counts[i], INT_MAX - 1);
    return tasks;
}

/* Without a count, srun runs a task on each node or, with -c, as many as it finds CPUs for. Neither
 * more nodes nor the rest of a lane must mean more tasks. */
static void keep_task_count(struct client_options *options, struct shape shape,
                            struct filtered *filtered)
{
    if (client_places_tasks(options))
        return;
    if (shape.cpus_per_task)
        filtered->filtering = FILTERED_WITHOUT_COUNT;
    if (!options->lists_nodes && shape.max_nodes <= shape.min_nodes && !options->extra_node_info)
        shape.tasks = MAX(shape.min_nodes, 1);
    else if (!options->extra_node_info)
        shape.tasks_per_node = 1;
    client_write_shape(options, &shape);
}

void client_reshape_job(struct client_options *options, const struct job_options *weft,
                        struct filtered *filtered)
{
    enum job_layout layout = layout_asked(weft, options->exclusive);
    bool is_srun = options->command == CLIENT_SRUN;
    filtered->filtering = FILTERED;
    if (layout == LAYOUT_COMPACT)
        return;
    struct shape shape = options->shape;
    shape.whole_sockets = weft->isolate;
    if (options->tasks_per_gpu)
        shape_apply_tasks_per_gpu(&shape, options->tasks_per_gpu);
    /* The SPANK plugin hides --cpus-per-task from Slurm next, so pass it on in the request. */
    if (is_srun && layout == LAYOUT_SPREAD)
        filtered->request.cpus_per_task = shape.cpus_per_task;
    if (is_srun && !shape_counts_tasks(&shape) && !options->tasks_per_gpu) {
        keep_task_count(options, shape, filtered);
        return;
    }
    if (client_fixes_nodes(options))
        return;
    /* The controller sees the request after sbatch has completed it, and the script too. But
     * sbatch would reject a list of twice as many nodes as the job has. */
    if (options->command == CLIENT_SBATCH && options->component == 0 && !options->lists_nodes) {
        filtered->filtering = FILTERED_FOR_CONTROLLER;
        return;
    }

    if (!shape_counts_tasks(&shape))
        shape.tasks = implied_tasks(options, &shape);
    filtered->doubled = true;
    filtered->written = shape;
    /* The partition may give a spread job whole nodes anyway. */
    shape.whole_nodes = layout == LAYOUT_SPREAD;
    shape_double(&shape);
    client_write_shape(options, &shape);
    if (is_srun && shape.min_nodes > filtered->written.min_nodes)
        client_divide_gpus(options, &shape);
    /* A minimum of one node and no maximum tells the SPANK plugin that the controller chooses the
     * number of nodes. */
    if (filtered->request.cpus_per_task && !options->shape.min_nodes)
        options->set("nodes", "1-0", options->context);
}
