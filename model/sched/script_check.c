#include "model/sched/script_check.h"

#include <string.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "model/sched/script.h"

static bool is_too_long(const char *text)
{
    return strnlen(text, SCRIPT_MAX_BYTES + 1) > SCRIPT_MAX_BYTES;
}

static void set_if_given(struct script *script, const char *name, long value)
{
    script_set_variable(&script->variables, name, value > 0 ? value : SCRIPT_UNKNOWN);
}

static void open_script(struct script *script, const char *text, const struct shape *shape,
                        long nodes, long cpus_per_node)
{
    *script = (struct script){.rest = text};
    set_if_given(script, "SLURM_NNODES", nodes);
    set_if_given(script, "SLURM_JOB_NUM_NODES", nodes);
    set_if_given(script, "SLURM_NTASKS", shape_task_count(shape));
    set_if_given(script, "SLURM_NPROCS", shape_task_count(shape));
    set_if_given(script, "SLURM_NTASKS_PER_NODE", shape->tasks_per_node);
    set_if_given(script, "SLURM_CPUS_PER_TASK", shape->cpus_per_task);
    set_if_given(script, "SLURM_CPUS_ON_NODE", cpus_per_node);
    set_if_given(script, "SLURM_MEM_PER_NODE", shape->memory_per_node_mb);
}

static bool is_known(const struct launch *launch)
{
    return launch->nodes >= 0 && launch->tasks >= 0 && launch->tasks_per_node >= 0 &&
           launch->cpus_per_task >= 0 && launch->memory_per_node_mb >= 0 && launch->gpus >= 0;
}

static struct step_request step_of(const struct launch *launch, const struct script_job *job)
{
    return (struct step_request){
        .shape = {.min_nodes = launch->nodes,
                  .max_nodes = launch->nodes,
                  .tasks = launch->tasks,
                  .tasks_per_node = launch->tasks_per_node,
                  .cpus_per_task = launch->cpus_per_task,
                  .threads_per_core = launch->one_thread,
                  .memory_per_node_mb = launch->memory_per_node_mb,
                  .gpus = launch->gpus ? launch->gpus : job->written.gpus,
                  .gpus_per_task = job->written.gpus_per_task,
                  .overcommit = launch->overcommit},
        .job_tasks = job->written.tasks,
        .per_node_wins = job->per_node_wins,
    };
}

/* One task on each node is what a script asks for to copy files or start a daemon. */
static int check_count(const struct script_job *job, long written, long on_lanes,
                       struct errmsg *err)
{
    if (written == on_lanes || (written == job->written_job.nodes && on_lanes == job->lanes.nodes))
        return 0;
    return error_set(err,
                     "it would start %ld tasks instead of %ld, because the job has more nodes on "
                     "lanes; give the total as a number, or as $SLURM_NTASKS",
                     on_lanes, written);
}

static int check_srun(const struct script_job *job, const struct launch *written,
                      const struct launch *on_lanes, struct script_verdict *verdict,
                      struct errmsg *err)
{
    struct step_request before = step_of(written, job), step = step_of(on_lanes, job);
    struct shape shape = step_on_lanes(&step, &job->written_job, &job->lanes);
    long tasks = step_task_count(&before, &job->written_job);
    verdict->is_plain &= tasks == shape_task_count(&job->written);
    verdict->memory_per_node_mb = MAX(verdict->memory_per_node_mb, shape.memory_per_node_mb);
    /* A script that names more nodes than its job was written with the lanes in mind. */
    if (written->nodes <= job->written_job.nodes && check_count(job, tasks, shape.tasks, err) < 0)
        return -1;
    if (job->written.gpus &&
        shape.gpus > shape.min_nodes * howmany(job->written.gpus, job->lanes.nodes) &&
        shape.gpus <= job->written.gpus)
        return error_set(err,
                         "it needs %ld GPUs on %ld node%s, and the job's are divided over %ld; "
                         "request them with --gpus-per-node",
                         shape.gpus, shape.min_nodes, PLURAL(shape.min_nodes), job->lanes.nodes);
    return step_check(&shape, &job->written_job, &job->lanes, err);
}

static int check_mpirun(const struct script_job *job, const struct launch *written,
                        const struct launch *on_lanes, struct errmsg *err)
{
    static const char fix[] = "leave out the number per node or socket, and give the total with -n";
    long nodes = job->lanes.nodes, per_node = on_lanes->tasks_per_node;
    long slots =
        shape_task_count(&job->shape)
            ? shape_task_count(&job->shape) / nodes
            : written_job_slots(&job->written_job, job->written.cpus_per_task, nodes, nodes - 1);
    if (nodes == job->written_job.nodes)
        return 0;
    if (on_lanes->tasks_per_domain)
        return error_set(err, "it places ranks by the size of a whole node; %s", fix);
    if (per_node > slots)
        return error_set(err, "it puts %ld ranks on a node, and a lane has room for %ld; %s",
                         per_node, slots, fix);
    if (written->tasks)
        return check_count(job, written->tasks, on_lanes->tasks, err);
    if (per_node * nodes != written->tasks_per_node * job->written_job.nodes)
        return error_set(err, "it would start %ld ranks instead of %ld; %s", per_node * nodes,
                         written->tasks_per_node * job->written_job.nodes, fix);
    return 0;
}

static int check_launch(const struct script_job *job, const struct launch *written,
                        const struct launch *on_lanes, struct script_verdict *verdict,
                        struct errmsg *err)
{
    if (written->cpus_per_task && written->cpus_per_task != job->written.cpus_per_task)
        verdict->is_plain = false;
    if (!written->is_srun && written->tasks && written->tasks != shape_task_count(&job->written))
        verdict->is_plain = false;
    if (!is_known(written)) {
        verdict->is_plain = false;
        return 0;
    }
    if (!is_known(on_lanes))
        return error_set(err,
                         "it uses SLURM_NTASKS_PER_NODE, which is not set because %ld tasks do not "
                         "divide evenly over %ld nodes; use $SLURM_NTASKS",
                         shape_task_count(&job->shape), job->lanes.nodes);
    if (written->places_tasks)
        return 0;
    return written->is_srun ? check_srun(job, written, on_lanes, verdict, err)
                            : check_mpirun(job, written, on_lanes, err);
}

/* The script is read twice side by side, with the variables of each layout. */
int script_check(const struct script_job *job, struct script_verdict *verdict, struct errmsg *err)
{
    *verdict = (struct script_verdict){.is_plain = !is_too_long(job->script)};
    if (!verdict->is_plain)
        return 0;
    struct script as_written, on_lanes;
    open_script(&as_written, job->script, &job->written, job->written_job.nodes,
                job->written_job.cpus_per_node);
    open_script(&on_lanes, job->script, &job->shape, job->lanes.nodes,
                job->lanes.most_cpus * (job->spread ? LANE_COUNT : 1));
    struct launch before, after;
    while (script_next_launch(&as_written, &before) && script_next_launch(&on_lanes, &after))
        if (check_launch(job, &before, &after, verdict, err) < 0)
            return error_wrap(err, "line %d of the script", before.line);
    verdict->is_plain &= !as_written.mentions_geometry;
    return 0;
}

bool script_counts_tasks(const char *text, long nodes, long cpus_per_node)
{
    struct script script = {.rest = is_too_long(text) ? "" : text};
    for (struct launch launch; script_next_launch(&script, &launch);)
        if (launch.tasks == SCRIPT_UNKNOWN || launch.tasks > nodes * cpus_per_node ||
            launch.tasks_per_node == SCRIPT_UNKNOWN || launch.tasks_per_node > cpus_per_node ||
            launch.tasks_per_domain)
            return true;
    return false;
}
