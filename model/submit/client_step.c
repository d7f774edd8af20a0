#include "model/submit/client_step.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"

static const char *job_getenv(const struct client_options *options, const char *name)
{
    char in_component[64];
    snprintf(in_component, sizeof in_component, "%s_HET_GROUP_%d", name, options->component);
    bool heterogeneous = environment_get(options->env, "SLURM_HET_SIZE");
    return environment_get(options->env, heterogeneous ? in_component : name);
}

struct job_lanes client_read_lanes(const char *list, long lanes_per_node)
{
    struct job_lanes lanes = {.fewest_cpus = LONG_MAX};
    for (char *at = (char *)list; at && *at >= '1' && *at <= '9'; at += *at == ',') {
        long cpus = strtol(at, &at, 10), nodes = 1;
        cpus = howmany(MIN(cpus, UINT16_MAX), lanes_per_node);
        if (at[0] == '(' && at[1] == 'x') {
            nodes = strtol(at + 2, &at, 10);
            at += *at == ')';
        }
        lanes.nodes += MIN(MAX(nodes, 1), INT_MAX);
        lanes.fewest_cpus = MIN(lanes.fewest_cpus, cpus);
        lanes.most_cpus = MAX(lanes.most_cpus, cpus);
    }
    return lanes;
}

/* What srun has from the job's variables is for the lanes already, and is left out. */
static struct step_request read_step(const struct client_options *options)
{
    struct step_request step = {.shape = options->shape, .per_node_wins = options->since_23_02};
    struct shape *shape = &step.shape;
    shape->threads_per_core = client_uses_one_thread(options);
    if (!options->typed.nodes)
        shape->min_nodes = shape->max_nodes = 0;
    if (!options->typed.tasks_per_node)
        shape->tasks_per_node = 0;
    if (!options->typed.memory)
        shape->memory_per_node_mb = 0;
    if (!options->typed.tasks) {
        step.job_tasks = shape->tasks;
        shape->tasks = 0;
    }
    if (options->tasks_per_gpu && !step.job_tasks)
        shape_apply_tasks_per_gpu(shape, options->tasks_per_gpu);
    return step;
}

/* Without a record from the controller, as when a step stripes itself in a plain job, only a step
 * that does not fit the lanes can have been written for half as many whole nodes. */
static bool guess_written_job(const struct step_request *step, const struct job_lanes *lanes,
                              struct written_job *job)
{
    const struct shape *shape = &step->shape;
    *job = (struct written_job){
        .nodes = lanes->nodes, .cpus_per_node = lanes->most_cpus, .threads = 1};
    struct shape as_is = *shape;
    as_is.min_nodes = shape->min_nodes ? shape->min_nodes : lanes->nodes;
    as_is.tasks = step_task_count(step, job);
    if (!(shape->min_nodes || shape->tasks_per_node) || step_check(&as_is, job, lanes, NULL) == 0)
        return false;
    job->nodes = MAX(lanes->nodes / LANE_COUNT, 1);
    job->cpus_per_node *= LANE_COUNT;
    return true;
}

static void write_step(struct client_options *options, const struct step_request *step,
                       struct shape shape, struct errmsg *warning)
{
    struct shape before = options->shape;
    if (!step->shape.min_nodes && (options->packs_nodes || !before.min_nodes)) {
        shape.min_nodes = before.min_nodes;
        shape.max_nodes = before.max_nodes;
    }
    if (before.tasks_per_node * shape.min_nodes == shape.tasks)
        shape.tasks_per_node = before.tasks_per_node;
    if (!step->shape.memory_per_node_mb) {
        if (shape.memory_per_node_mb > before.memory_per_node_mb && before.memory_per_node_mb)
            error_format(warning,
                         "this step has %ld MB on a node, and needs %ld to have as much as without "
                         "lanes; if it runs out, raise the job's --mem",
                         before.memory_per_node_mb, shape.memory_per_node_mb);
        shape.memory_per_node_mb = before.memory_per_node_mb;
    }
    shape.min_cpus_per_node = before.min_cpus_per_node;
    client_write_shape(options, &shape);
    /* Set it even if it is the job's, or srun might count the tasks again. */
    client_set_number(options, "ntasks", shape.tasks);
}

/* Open MPI starts a daemon on every node but the script's. That step inherits the job's --gpus,
 * which those nodes do not have between them. */
static bool divide_gpus_for_daemons(const struct client_options *options)
{
    long nodes = client_read_lanes(job_getenv(options, "SLURM_JOB_CPUS_PER_NODE"), 1).nodes;
    const struct shape all_nodes = {nodes, nodes, .gpus = options->shape.gpus};
    if (!options->typed.tasks_per_node || options->shape.tasks_per_node != 1 ||
        options->shape.tasks != nodes - 1 || !client_divide_gpus(options, &all_nodes))
        return false;
    options->set("gpus", NULL, options->context);
    return true;
}

int client_reshape_step(struct client_options *options, const struct job_options *weft,
                        struct errmsg *message)
{
    struct written_job job;
    bool recorded = written_job_parse(job_getenv(options, WRITTEN_VARIABLE), &job);
    bool on_a_lane = job_options_want_lane(weft);
    message->text[0] = '\0';
    if (recorded && divide_gpus_for_daemons(options))
        return 0;
    if (options->lists_nodes || options->excludes_nodes || client_fixes_nodes(options) ||
        options->interactive || !(recorded || (on_a_lane && !weft->lane_chosen)))
        return 0;
    bool halves_nodes = on_a_lane && (recorded ? job.holds_whole_nodes : weft->spread);
    struct job_lanes lanes = client_read_lanes(job_getenv(options, "SLURM_JOB_CPUS_PER_NODE"),
                                               halves_nodes ? LANE_COUNT : 1);
    lanes.whole_cores = !halves_nodes && !options->since_23_02;
    struct step_request step = read_step(options);
    if (lanes.nodes == 0 || (!recorded && !guess_written_job(&step, &lanes, &job)))
        return 0;
    job.nodes = MAX(MIN(job.nodes, lanes.nodes), 1); /* the job may have shrunk */
    if (step.shape.min_nodes > job.nodes)
        return 0;

    const char *job_memory_mb = job_getenv(options, "SLURM_MEM_PER_NODE");
    if (job_memory_mb && step.shape.memory_per_node_mb)
        lanes.most_memory_mb = strtol(job_memory_mb, NULL, 10);
    /* Slurm sees whole nodes, and would put a task on one whose lane is too narrow for it. */
    if (halves_nodes && step.shape.cpus_per_task > lanes.fewest_cpus)
        lanes.most_cpus = lanes.fewest_cpus;
    struct shape shape = step_on_lanes(&step, &job, &lanes);
    if (step_check(&shape, &job, &lanes, message) < 0)
        return error_wrap(message, "cannot start the step");
    write_step(options, &step, shape, message);
    /* Slurm refuses an overlapping step that has both, on nodes with more GPUs than it requests. */
    if (lanes.nodes > job.nodes && shape.min_nodes == lanes.nodes &&
        client_divide_gpus(options, &shape))
        options->set("gpus", NULL, options->context);
    if (options->relative)
        client_set_number(options, "relative", options->relative * lanes.nodes / job.nodes);
    return 0;
}
