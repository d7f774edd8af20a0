#include "model/sched/step_shape.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"

struct written_job written_job_of(const struct shape *written, long lane_nodes, long node_cpus,
                                  long threads)
{
    long nodes = MAX(howmany(lane_nodes, LANE_COUNT), MIN(written->min_nodes, lane_nodes));
    if (written->max_nodes)
        nodes = MIN(nodes, written->max_nodes);
    if (!written->min_nodes && written->tasks_per_node)
        nodes = MIN(howmany(written->tasks, written->tasks_per_node), lane_nodes);
    /* Tasks that do not divide a lane can need three lanes in place of one node. */
    else if (!written->min_nodes && written->tasks &&
             written->tasks <= lane_nodes / LANE_COUNT * (node_cpus / shape_task_width(written)))
        nodes = lane_nodes / LANE_COUNT;
    nodes = MAX(nodes, 1);
    threads = MAX(threads, 1);
    long tasks = written->tasks ? howmany(written->tasks, nodes) : MAX(written->tasks_per_node, 1);
    long cpus = MAX(written->overcommit ? 1 : tasks * MAX(written->cpus_per_task, 1),
                    written->min_cpus_per_node);
    return (struct written_job){
        .nodes = nodes,
        .cpus_per_node = written->whole_nodes ? node_cpus : roundup(cpus, threads),
        .tasks_per_node = written->tasks_per_node,
        .memory_per_node_mb = written->memory_per_node_mb,
        .threads = threads,
    };
}

void written_job_format(const struct written_job *job, char text[WRITTEN_JOB_BYTES])
{
    snprintf(text, WRITTEN_JOB_BYTES, "%ld+%ld+%ld+%ld+%ld+%ld", job->nodes, job->cpus_per_node,
             job->tasks_per_node, job->memory_per_node_mb, job->threads, job->holds_whole_nodes);
}

bool written_job_parse(const char *text, struct written_job *job)
{
    const struct shape_number numbers[] = {
        {&job->nodes, INT_MAX},          {&job->cpus_per_node, INT_MAX},
        {&job->tasks_per_node, INT_MAX}, {&job->memory_per_node_mb, LONG_MAX},
        {&job->threads, INT_MAX},        {&job->holds_whole_nodes, 2},
    };
    return text && shape_parse_numbers(text, numbers, ARRAY_LENGTH(numbers)) && job->nodes > 0 &&
           job->threads > 0;
}

long written_job_slots(const struct written_job *job, long cpus_per_task, long lane_nodes,
                       long index)
{
    long slots = job->nodes * MAX(job->cpus_per_node / MAX(cpus_per_task, 1), 1);
    return slots / lane_nodes + (index < slots % lane_nodes);
}

long written_job_cpu_share(const struct written_job *job, long tasks, long step_lane_nodes)
{
    long nodes =
        MIN(job->nodes, step_lane_nodes < tasks ? howmany(step_lane_nodes, LANE_COUNT) : tasks);
    return MAX(nodes * job->cpus_per_node / MAX(tasks, 1), 1);
}

static long step_nodes(const struct step_request *step, const struct written_job *job)
{
    const struct shape *shape = &step->shape;
    return shape->min_nodes ? MAX(shape->min_nodes, MIN(shape->max_nodes, job->nodes)) : job->nodes;
}

long step_task_count(const struct step_request *step, const struct written_job *job)
{
    const struct shape *shape = &step->shape;
    long nodes = step_nodes(step, job);
    long per_node = shape->tasks_per_node ? shape->tasks_per_node : job->tasks_per_node;
    if (shape->tasks)
        return shape->tasks;
    if (step->job_tasks && !(step->per_node_wins && shape->min_nodes && per_node))
        return step->job_tasks;
    if (per_node)
        return MIN(nodes * per_node, INT_MAX);
    long each = shape->cpus_per_task ? MAX(job->cpus_per_node / shape->cpus_per_task, 1) : 1;
    return MIN(nodes * each, INT_MAX);
}

/* How many of the step's tasks a lane of `cpus` holds. */
static long tasks_on_a_lane(const struct shape *shape, const struct written_job *job,
                            const struct job_lanes *lanes, long cpus)
{
    long width = shape_task_width(shape);
    if (shape->overcommit)
        return INT_MAX;
    if (shape->threads_per_core == 1)
        return cpus / job->threads / width;
    return cpus /
           (lanes->whole_cores && width > job->threads ? roundup(width, job->threads) : width);
}

/* The same step in a job that was written for the lanes. */
static struct shape keep_numbers(const struct step_request *step, const struct written_job *job,
                                 const struct job_lanes *lanes)
{
    struct written_job same = {
        .nodes = lanes->nodes,
        .cpus_per_node = lanes->fewest_cpus,
        .tasks_per_node = job->tasks_per_node % LANE_COUNT ? 0 : job->tasks_per_node / LANE_COUNT};
    struct shape shape = step->shape;
    shape.tasks = step_task_count(step, &same);
    return shape;
}

struct shape step_on_lanes(const struct step_request *step, const struct written_job *job,
                           const struct job_lanes *lanes)
{
    if (step->shape.min_nodes > job->nodes)
        return keep_numbers(step, job, lanes);
    struct shape shape = step->shape;
    shape.tasks = step_task_count(step, job);
    shape.tasks_per_node = 0;
    if (!shape.memory_per_node_mb)
        shape.memory_per_node_mb = job->memory_per_node_mb;

    long written = MIN(step_nodes(step, job), shape.tasks);
    long per_lane = tasks_on_a_lane(&shape, job, lanes, lanes->fewest_cpus);
    /* More nodes give nothing to tasks that have said what they need, and get it. */
    bool fits = step->shape.min_nodes && shape.cpus_per_task && !shape.gpus_per_task &&
                howmany(shape.tasks, written) <= per_lane && !shape.memory_per_node_mb &&
                !shape.gpus;
    long nodes = fits ? written : howmany(step_nodes(step, job) * lanes->nodes, job->nodes);
    nodes = MAX(nodes, howmany(shape.tasks, MAX(per_lane, 1)));
    nodes = MIN(MIN(nodes, lanes->nodes), shape.gpus ? MIN(shape.gpus, shape.tasks) : shape.tasks);

    shape.min_nodes = shape.max_nodes = nodes;
    shape_scale_per_node(&shape, howmany(shape.tasks, written), howmany(shape.tasks, nodes));
    return shape;
}

int step_check(const struct shape *shape, const struct written_job *job,
               const struct job_lanes *lanes, struct errmsg *err)
{
    long per_lane = tasks_on_a_lane(shape, job, lanes, lanes->most_cpus);
    long nodes = MAX(shape->min_nodes, shape->max_nodes);
    if (per_lane == 0)
        return error_set(err, "a task of %ld CPUs does not fit a lane; lower --cpus-per-task",
                         shape->cpus_per_task);
    if (shape->tasks > per_lane * nodes)
        return error_set(err,
                         "%ld tasks do not fit %ld lane%s of %ld; start fewer, or request more "
                         "for the job",
                         shape->tasks, nodes, PLURAL(nodes), per_lane);
    if (lanes->most_memory_mb && shape->memory_per_node_mb > lanes->most_memory_mb)
        return error_set(
            err,
            "it needs %ld MB on a node, and a lane has %ld; request more for the job with --mem",
            shape->memory_per_node_mb, lanes->most_memory_mb);
    return 0;
}
