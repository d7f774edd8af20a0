#include "selector/cli_filter/step.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/job/request.h"
#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "model/sched/step_shape.h"
#include "selector/cli_filter/options.h"

static const char *job_getenv(const char *name, int component)
{
    char in_component[64];
    snprintf(in_component, sizeof in_component, "%s_HET_GROUP_%d", name, component);
    return getenv(getenv("SLURM_HET_SIZE") ? in_component : name);
}

/* Reads a list such as "16(x2),8". */
static struct job_lanes read_lanes(const char *list, long lanes_per_node)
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
static struct step_request read_step(slurm_opt_t *options)
{
    struct step_request step = {.shape = options_read_shape(options),

                                .per_node_wins = PER_NODE_OVERRIDES_JOB_TASKS};
    struct shape *shape = &step.shape;
    shape->threads_per_core = options_use_one_thread(options);
    if (!slurm_option_set_by_cli(options, 'N'))
        shape->min_nodes = shape->max_nodes = 0;
    if (!slurm_option_set_by_cli(options, LONG_OPT_NTASKSPERNODE))
        shape->tasks_per_node = 0;
    if (!slurm_option_set_by_cli(options, LONG_OPT_MEM))
        shape->memory_per_node_mb = 0;
    if (!slurm_option_set_by_cli(options, 'n')) {
        step.job_tasks = shape->tasks;
        shape->tasks = 0;
    }
    if (options_tasks_per_gpu(options) && !step.job_tasks)
        shape_apply_tasks_per_gpu(shape, options_tasks_per_gpu(options));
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

static bool packs_nodes(const slurm_opt_t *options)
{
    return options->distribution & SLURM_DIST_PACK_NODES ||
           (slurm_conf.select_type_param & CR_PACK_NODES &&
            !(options->distribution & SLURM_DIST_NO_PACK_NODES));
}

static void write_step(slurm_opt_t *options, const struct step_request *step, struct shape shape)
{
    struct shape before = options_read_shape(options);
    if (!step->shape.min_nodes && (packs_nodes(options) || !before.min_nodes)) {
        shape.min_nodes = before.min_nodes;
        shape.max_nodes = before.max_nodes;
    }
    if (before.tasks_per_node * shape.min_nodes == shape.tasks)
        shape.tasks_per_node = before.tasks_per_node;
    if (!step->shape.memory_per_node_mb) {
        if (shape.memory_per_node_mb > before.memory_per_node_mb && before.memory_per_node_mb)
            fprintf(
                stderr,
                "weft: this step has %ld MB on a node, and needs %ld to have as much as without "
                "lanes; if it runs out, raise the job's --mem\n",
                before.memory_per_node_mb, shape.memory_per_node_mb);
        shape.memory_per_node_mb = before.memory_per_node_mb;
    }
    shape.min_cpus_per_node = before.min_cpus_per_node;
    options_write_shape(options, &shape);
    /* Set it even if it is the job's, or srun might count the tasks again. */
    char tasks[24];
    snprintf(tasks, sizeof tasks, "%ld", shape.tasks);
    slurm_option_set(options, "ntasks", tasks, false);
}

int step_reshape(slurm_opt_t *options, int component, const struct job_options *weft,
                 struct errmsg *err)
{
    struct written_job job;
    bool recorded = written_job_parse(job_getenv(WRITTEN_VARIABLE, component), &job);
    bool on_a_lane = job_options_want_lane(weft);
    if (options->nodelist || options->exclude || options_fix_nodes(options) ||
        options->srun_opt->interactive || !(recorded || (on_a_lane && !weft->lane_chosen)))
        return 0;
    bool halves_nodes = on_a_lane && (recorded ? job.holds_whole_nodes : weft->spread);
    struct job_lanes lanes =
        read_lanes(job_getenv("SLURM_JOB_CPUS_PER_NODE", component), halves_nodes ? LANE_COUNT : 1);
    lanes.whole_cores = !halves_nodes && !PER_NODE_OVERRIDES_JOB_TASKS;
    struct step_request step = read_step(options);
    if (lanes.nodes == 0 || (!recorded && !guess_written_job(&step, &lanes, &job)))
        return 0;
    job.nodes = MIN(job.nodes, lanes.nodes); /* the job may have shrunk */
    if (step.shape.min_nodes > job.nodes)
        return 0;

    const char *job_memory_mb = job_getenv("SLURM_MEM_PER_NODE", component);
    if (job_memory_mb && step.shape.memory_per_node_mb)
        lanes.most_memory_mb = strtol(job_memory_mb, NULL, 10);
    /* Slurm sees whole nodes, and would put a task on one whose lane is too narrow for it. */
    if (halves_nodes && step.shape.cpus_per_task > lanes.fewest_cpus)
        lanes.most_cpus = lanes.fewest_cpus;
    struct shape shape = step_on_lanes(&step, &job, &lanes);
    if (step_check(&shape, &job, &lanes, err) < 0)
        return error_wrap(err, "cannot start the step");
    write_step(options, &step, shape);
    /* Slurm refuses an overlapping step that has both, on nodes with more GPUs than it requests. */
    if (lanes.nodes > job.nodes && shape.min_nodes == lanes.nodes &&
        options_divide_gpus(options, &shape))
        slurm_option_reset(options, "gpus");
    if (options->srun_opt->relative != (int)NO_VAL)
        options->srun_opt->relative = (int)(options->srun_opt->relative * lanes.nodes / job.nodes);
    return 0;
}
