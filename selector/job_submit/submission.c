#include "selector/job_submit/submission.h"

#include <math.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "selector/job_submit/feasibility.h"

static bool any_node_splits(const struct inventory *inventory)
{
    for (int i = 0; i < inventory->kind_count; i++)
        if (inventory->kinds[i].lane_cores > 0)
            return true;
    return false;
}

static struct job_state initial_state(const struct policy *policy,
                                      const struct job_options *options, enum job_layout layout)
{
    struct job_state state = job_state_blank();
    state.spread = layout == LAYOUT_SPREAD;
    state.isolate = options->isolate;
    state.class = state.declared = options->declared_class;
    if (layout == LAYOUT_STRIPE && options->lane_chosen)
        state.asked_lane = options->lane;
    if (layout == LAYOUT_STRIPE && options->protect_pct > 0) {
        state.protect_permille = lround(10 * options->protect_pct);
        state.min_share_pct = lround(policy->min_share_pct);
    }
    return state;
}

/* A script that starts more tasks than its job has CPUs for can only mean whole nodes. */
static bool is_written_for_whole_nodes(const struct submission *submission)
{
    const job_desc_msg_t *job = submission->job;
    const struct shape *written = &submission->written;
    if (job->shared == JOB_SHARED_NONE || submission->partitions.list[0]->max_share == 0)
        return true;
    if (!job->script || shape_counts_tasks(written) || !written->min_nodes)
        return false;
    const struct inventory *inventory = &submission->inventory;
    long threads = shape_lane_range(written, inventory->kinds, inventory->kind_count).threads;
    return script_counts_tasks(job->script, written->min_nodes,
                               written_job_of(written, 1, 0, threads).cpus_per_node);
}

static void read_shapes(struct submission *submission)
{
    struct shape *shape = &submission->shape;
    submission->received = job_desc_read_shape(submission->job);
    *shape = feasibility_final_shape(submission->job, submission->partitions.list[0]);
    if (submission->job->ntasks_per_tres < NO_VAL16)
        shape_apply_tasks_per_gpu(shape, submission->job->ntasks_per_tres);
    shape->whole_sockets = submission->state.isolate;
    /* srun has hidden a spread step's -c from Slurm, and its "at least one node" may be
     * cli_filter's and not the user's. */
    if (submission->request.cpus_per_task) {
        if (shape->min_nodes == 1 && !shape->max_nodes)
            shape->min_nodes = 0;
        shape->cpus_per_task = submission->request.cpus_per_task;
        shape->min_cpus_per_node = MIN(shape->min_cpus_per_node, shape->cpus_per_task);
    }
    if (job_desc_read_written_shape(submission->job, &submission->written))
        submission->written.cpus_per_task = shape->cpus_per_task;
    else
        submission->written = *shape;
    if (!shape_counts_tasks(shape))
        submission->written.min_cpus_per_node = MAX(
            submission->written.min_cpus_per_node,
            feasibility_cpus_for_memory(submission->partitions.list[0], shape->memory_per_node_mb));
    submission->state.whole_nodes = submission->written.whole_nodes = shape->whole_nodes =
        is_written_for_whole_nodes(submission);
}

/* Checks the script's steps for the case that the job gets `nodes` lanes of `cpus`, or as many
 * more as its tasks need. */
static int check_script(struct submission *submission, long nodes, long cpus,
                        struct lane_range range, struct errmsg *err)
{
    struct shape *shape = &submission->shape;
    bool spread = submission->state.spread;
    if (!shape->max_nodes && !spread && !shape->overcommit)
        nodes = MAX(nodes, howmany(shape->tasks, MAX(cpus / MAX(shape->cpus_per_task, 1), 1)));
    struct script_job job = {
        .script = submission->job->script,
        .written = submission->written,
        .shape = *shape,
        .written_job =
            written_job_of(&submission->written, nodes, LANE_COUNT * cpus, range.threads),
        .lanes = {nodes, cpus, cpus,
                  spread ? 0
                         : shape->memory_per_cpu_mb * range.most_allocated_cpus * cpus /
                               range.most_cpus,
                  .whole_cores = !spread && !PER_NODE_OVERRIDES_JOB_TASKS},
        .spread = spread,
        .per_node_wins = PER_NODE_OVERRIDES_JOB_TASKS,
    };
    if (script_check(&job, &submission->script, err) < 0)
        return error_set(err, "cannot %s: %s, or leave out --%s", spread ? "spread" : "stripe",
                         err->text, spread ? "spread" : "stripe");
    shape->memory_per_node_mb =
        MAX(shape->memory_per_node_mb,
            MIN(submission->script.memory_per_node_mb, submission->written.memory_per_node_mb));
    return 0;
}

/* Also keeps enough memory on each node for the steps. */
static int fit_script(struct submission *submission, struct errmsg *err)
{
    const struct inventory *inventory = &submission->inventory;
    struct lane_range range =
        shape_lane_range(&submission->shape, inventory->kinds, inventory->kind_count);
    long fewest = submission->shape.min_nodes, most = submission->shape.max_nodes;
    if ((range.fewest_cpus < range.most_cpus &&
         check_script(submission, fewest, range.fewest_cpus, range, err) < 0) ||
        (most > fewest && check_script(submission, most, range.fewest_cpus, range, err) < 0))
        return -1;
    return check_script(submission, fewest, range.most_cpus, range, err);
}

bool submission_divides_gpus(const struct submission *submission)
{
    const job_desc_msg_t *job = submission->job;
    return submission->shape.gpus && job->tres_per_job && !tres_gpu_count(job->tres_per_task) &&
           job->ntasks_per_tres >= NO_VAL16 && shape_counts_tasks(&submission->shape) &&
           submission->shape.min_nodes > MAX(submission->written.min_nodes, 1);
}

/* srun starts a task for every -c CPUs that it gets, and these jobs get more than they ask for. */
static bool has_room_for_more_tasks(const struct submission *submission)
{
    const struct shape *shape = &submission->shape;
    return submission->state.whole_nodes ||
           MAX(MAX(shape->min_cpus_per_node, shape->cpus_per_task),
               feasibility_cpus_for_memory(submission->partitions.list[0],
                                           shape->memory_per_node_mb)) >
               MAX(submission->received.cpus_per_task, submission->request.cpus_per_task);
}

/* Slurm holds a job whose range of nodes ends above MaxNodes. */
static void limit_range(struct shape *shape, const struct partitions *partitions)
{
    for (int i = 0; i < partitions->count; i++)
        if (partitions->list[i]->max_nodes >= shape->min_nodes)
            shape->max_nodes = MIN(shape->max_nodes, (long)partitions->list[i]->max_nodes);
}

int submission_fit(struct submission *submission, const struct policy *policy,
                   enum job_layout layout, struct errmsg *err)
{
    job_desc_msg_t *job = submission->job;
    struct job_state *state = &submission->state;
    struct shape *shape = &submission->shape;
    const struct inventory *inventory = &submission->inventory;
    *state = initial_state(policy, &submission->options, layout);
    if (feasibility_check_policy(policy, &submission->partitions, job, state, err) < 0)
        return -1;
    submission->inventory = inventory_of(&submission->partitions, job, state);
    if (inventory->kind_count == 0 && inventory->has_capped_nodes)
        return error_set(err, "cannot stripe: the partition's MaxCPUsPerNode or MaxCPUsPerSocket "
                              "leaves no room for two lanes; leave out --stripe");
    if (state->isolate && !state->spread && inventory->kind_count && !any_node_splits(inventory))
        return error_set(err, "cannot isolate: no node can be split, because Slurm lists "
                              "only one socket for each; leave out --isolate");
    if (job->ntasks_per_tres < NO_VAL16 && tres_gpu_count(job->tres_per_node))
        return error_set(err, "cannot use lanes with --ntasks-per-gpu and GPUs for each node, as "
                              "more nodes would mean more tasks; give the total with --gpus");

    read_shapes(submission);
    if (submission->filtering == FILTERED_WITHOUT_COUNT && has_room_for_more_tasks(submission))
        return error_set(err, "cannot use lanes with --cpus-per-task alone here, as the "
                              "number of tasks would depend on the nodes; give --ntasks");
    /* Without cli_filter, only a batch job can be doubled: srun and salloc would keep launching
     * their original number of tasks on each node. */
    if (submission->filtering == FILTERED_FOR_CONTROLLER ||
        (submission->filtering == NOT_FILTERED && job->script))
        shape_widen(shape, inventory->kinds, inventory->kind_count);
    if (shape_fit(shape, layout, inventory->kinds, inventory->kind_count, err) < 0) {
        if (shape->cpus_per_task > MAX(submission->received.cpus_per_task, 1) &&
            !submission->request.cpus_per_task)
            error_format(err, "%s (MaxMemPerCPU or --cpus-per-gpu gives each task %ld CPUs)",
                         err->text, shape->cpus_per_task);
        return -1;
    }
    limit_range(shape, &submission->partitions);
    if (submission_divides_gpus(submission) &&
        shape_check_gpus(&submission->written, shape, err) < 0)
        return -1;
    if (job->script && job->het_job_offset == NO_VAL && fit_script(submission, err) < 0)
        return -1;
    state->cpus = shape_size(shape, inventory->kinds, inventory->kind_count);
    return feasibility_check_shape(&submission->partitions, job, state, shape, err);
}
