#include "model/submit/submission.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "model/submit/tres.h"

/* The inventory, as the arguments of the functions in shape_fit.h. */
#define KINDS(submission)                                                                          \
    (submission)->inventory.kinds.items, (int)(submission)->inventory.kinds.count

static bool any_node_splits(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->kinds.count; i++)
        if (inventory->kinds.items[i].lane_cores > 0)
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
    const struct job_request *job = &submission->job;
    const struct shape *written = &submission->written;
    if (job->exclusive || submission->site->partitions[0].gives_whole_nodes)
        return true;
    if (!job->script || shape_counts_tasks(written) || !written->min_nodes)
        return false;
    long threads = shape_lane_range(written, KINDS(submission)).threads;
    return script_counts_tasks(job->script, written->min_nodes,
                               written_job_of(written, 1, 0, threads).cpus_per_node);
}

static void read_shapes(struct submission *submission)
{
    const struct filtered *filtered = &submission->filtered;
    struct shape *shape = &submission->shape, *written = &submission->written;
    *shape = feasibility_final_shape(submission->site, &submission->job);
    if (submission->job.tasks_per_gpu)
        shape_apply_tasks_per_gpu(shape, submission->job.tasks_per_gpu);
    shape->whole_sockets = submission->state.isolate;
    /* srun has hidden a spread step's -c from Slurm, and its "at least one node" may be
     * the filter's and not the user's. */
    if (filtered->request.cpus_per_task) {
        if (shape->min_nodes == 1 && !shape->max_nodes)
            shape->min_nodes = 0;
        shape->cpus_per_task = filtered->request.cpus_per_task;
        shape->min_cpus_per_node = MIN(shape->min_cpus_per_node, shape->cpus_per_task);
    }
    *written = filtered->doubled ? filtered->written : *shape;
    written->cpus_per_task = shape->cpus_per_task;
    if (!written->min_nodes && !written->tasks_per_node)
        written->min_nodes = shape_nodes_beyond_cpus(shape, KINDS(submission));
    if (!shape_counts_tasks(shape))
        written->min_cpus_per_node =
            MAX(written->min_cpus_per_node,
                feasibility_cpus_for_memory(submission->site, shape->memory_per_node_mb));
    submission->state.whole_nodes = written->whole_nodes = shape->whole_nodes =
        is_written_for_whole_nodes(submission);
}

/* The most tasks that a node has when they are distributed evenly, or 0. */
static long tasks_on_a_node(const struct shape *shape, long nodes)
{
    return shape->tasks_per_node ? shape->tasks_per_node : howmany(shape->tasks, MAX(nodes, 1));
}

/* Checks the script's steps for the case that the job gets `nodes` lanes of `cpus`, or as many
 * more as its tasks need. */
static int check_script(struct submission *submission, long nodes, long cpus,
                        struct lane_range range, struct errmsg *err)
{
    struct shape *shape = &submission->shape;
    bool spread = submission->state.spread;
    if (!shape->max_nodes && !spread && !shape->overcommit)
        nodes = MAX(nodes, howmany(shape->tasks, MAX(cpus / shape_task_width(shape), 1)));
    struct script_job job = {
        .script = submission->job.script,
        .written = submission->written,
        .shape = *shape,
        .written_job =
            written_job_of(&submission->written, nodes, LANE_COUNT * cpus, range.threads),
        .spread = spread,
        .per_node_wins = submission->site->since_23_02,
    };
    /* Stock cons_tres allocates only the CPUs that the tasks need. */
    if (submission->site->stock_cons_tres && !spread && shape_counts_tasks(shape))
        cpus = MIN(cpus, roundup(MAX(tasks_on_a_node(shape, nodes) * shape_task_width(shape),
                                     shape->min_cpus_per_node),
                                 range.threads));
    job.lanes = (struct job_lanes){
        nodes, cpus, cpus,
        spread ? 0 : shape->memory_per_cpu_mb * range.most_allocated_cpus * cpus / range.most_cpus,
        .whole_cores = !spread && !submission->site->since_23_02};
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
    struct lane_range range = shape_lane_range(&submission->shape, KINDS(submission));
    long fewest = submission->shape.min_nodes, most = submission->shape.max_nodes;
    if ((range.fewest_cpus < range.most_cpus &&
         check_script(submission, fewest, range.fewest_cpus, range, err) < 0) ||
        (most > fewest && check_script(submission, most, range.fewest_cpus, range, err) < 0))
        return -1;
    return check_script(submission, fewest, range.most_cpus, range, err);
}

static bool divides_gpus(const struct submission *submission)
{
    const struct job_request *job = &submission->job;
    return submission->shape.gpus && job->tres_per_job && !job->shape.gpus_per_task &&
           !job->tasks_per_gpu && shape_counts_tasks(&submission->shape) &&
           submission->shape.min_nodes > MAX(submission->written.min_nodes, 1);
}

/* srun starts a task for every -c CPUs that it gets, and these jobs get more than they ask for. */
static bool has_room_for_more_tasks(const struct submission *submission)
{
    const struct shape *shape = &submission->shape;
    return feasibility_cpus_for_memory(submission->site, submission->job.shape.memory_per_cpu_mb) >
               1 ||
           submission->state.whole_nodes || (shape->gpus && shape->max_nodes > shape->min_nodes) ||
           MAX(MAX(shape->min_cpus_per_node, shape->cpus_per_task),
               feasibility_cpus_for_memory(submission->site, shape->memory_per_node_mb)) >
               MAX(submission->job.shape.cpus_per_task, submission->filtered.request.cpus_per_task);
}

/* With a number of tasks on each node, Slurm meets MaxMemPerCPU by giving each task more CPUs. */
static long raised_task_width(const struct site *site, const struct shape *shape)
{
    long cpus = feasibility_cpus_for_memory(site, shape->memory_per_node_mb);
    return MAX(shape_task_width(shape),
               shape->tasks_per_node ? howmany(cpus, shape->tasks_per_node) : 0);
}

/* Slurm holds a job whose range of nodes ends above MaxNodes. */
static void limit_range(struct shape *shape, const struct site *site)
{
    for (int i = 0; i < site->partition_count; i++)
        if (site->partitions[i].max_nodes >= shape->min_nodes)
            shape->max_nodes = MIN(shape->max_nodes, site->partitions[i].max_nodes);
}

static int check_nodes(const struct submission *submission, struct errmsg *err)
{
    const struct inventory *inventory = &submission->inventory;
    const struct job_state *state = &submission->state;
    if (inventory->kinds.count == 0 && inventory->has_capped_nodes)
        return error_set(err, "cannot stripe: the partition's MaxCPUsPerNode or MaxCPUsPerSocket "
                              "leaves no room for two lanes; leave out --stripe");
    if (state->isolate && !state->spread && inventory->kinds.count && !any_node_splits(inventory))
        return error_set(err, "cannot isolate: no node can be split, because Slurm lists "
                              "only one socket for each; leave out --isolate");
    if (submission->job.tasks_per_gpu && tres_gpu_count(submission->job.tres_per_node))
        return error_set(err, "cannot use lanes with --ntasks-per-gpu and GPUs for each node, as "
                              "more nodes would mean more tasks; give the total with --gpus");
    return 0;
}

int submission_fit(struct submission *submission, const struct policy *policy,
                   enum job_layout layout, struct errmsg *err)
{
    const struct site *site = submission->site;
    const struct job_request *job = &submission->job;
    enum filtering filtering = submission->filtered.filtering;
    struct job_state *state = &submission->state;
    struct shape *shape = &submission->shape;
    *state = initial_state(policy, &submission->options, layout);
    if (feasibility_check_policy(site, policy, state, err) < 0)
        return -1;
    submission->inventory = site->inventory(site, ALL_PARTITIONS, state);
    if (check_nodes(submission, err) < 0)
        return -1;

    read_shapes(submission);
    if (filtering == FILTERED_WITHOUT_COUNT && has_room_for_more_tasks(submission))
        return error_set(err, "cannot use lanes with --cpus-per-task alone here, as the "
                              "number of tasks would depend on the nodes; give --ntasks");
    /* Without the client's filter, only a batch job can be doubled: srun and salloc would keep
     * launching their original number of tasks on each node. */
    if (filtering == FILTERED_FOR_CONTROLLER || (filtering == NOT_FILTERED && job->script))
        shape_widen(shape, KINDS(submission));
    if (shape_fit(shape, layout, KINDS(submission), err) < 0) {
        if (shape->cpus_per_task > MAX(job->shape.cpus_per_task, 1) &&
            !submission->filtered.request.cpus_per_task)
            error_format(err, "%s (MaxMemPerCPU or --cpus-per-gpu gives each task %ld CPUs)",
                         err->text, shape->cpus_per_task);
        return -1;
    }
    if (shape->whole_nodes && !shape_counts_tasks(shape) && shape->gpus &&
        shape->gpus < LANE_COUNT * submission->written.min_nodes)
        return error_set(err, "cannot use lanes: the job needs twice the nodes, and each needs one "
                              "of its GPUs; give --ntasks, or request more GPUs");
    limit_range(shape, site);
    if (divides_gpus(submission) && shape_check_gpus(&submission->written, shape, err) < 0)
        return -1;
    if (job->script && !job->heterogeneous && fit_script(submission, err) < 0)
        return -1;
    if (raised_task_width(site, shape) > raised_task_width(site, &submission->written))
        return error_set(err,
                         "cannot use lanes: a node needs %ld MB, for which MaxMemPerCPU would give "
                         "each task more CPUs; lower --mem, or give --mem-per-cpu",
                         shape->memory_per_node_mb);
    state->cpus = shape_size(shape, KINDS(submission));
    return feasibility_check_shape(site, job, state, shape, err);
}

bool submission_takes_all_memory(const struct submission *submission)
{
    const struct partition *partition = &submission->site->partitions[0];
    return partition->allocates_memory &&
           (submission->job.names_memory ? submission->job.asks_for_all_memory
                                         : !partition->has_default_memory);
}

static struct placement_request place(const struct submission *submission)
{
    const struct shape *shape = &submission->shape;
    struct placement_request placement = {
        .divides_gpus = divides_gpus(submission) && !tres_gpu_count(submission->job.tres_per_node)};
    if (submission->state.spread) {
        struct lane_range range = shape_lane_range(shape, KINDS(submission));
        if (submission->inventory.kinds.count > 1)
            placement.node_cpus = LANE_COUNT * range.fewest_cpus - range.threads;
    } else if (submission->site->stock_cons_tres && !shape->overcommit) {
        placement.most_tasks_per_node = tasks_on_a_node(shape, shape->min_nodes);
        if (!shape->tasks_per_socket && !shape->whole_sockets)
            placement.most_tasks_per_socket =
                howmany(placement.most_tasks_per_node, submission->inventory.fewest_sockets);
        /* Slurm takes the most tasks on a node for the number on each. */
        long nodes = shape->min_nodes, fuller = shape->tasks % nodes;
        placement.most_nodes = shape->tasks ? nodes : 0;
        if (fuller && shape->tasks > nodes)
            snprintf(placement.slots, sizeof placement.slots, "%ld(x%ld),%ld(x%ld)",
                     shape->tasks / nodes + 1, fuller, shape->tasks / nodes, nodes - fuller);
    }
    return placement;
}

static void describe(const struct submission *submission, enum job_layout layout,
                     struct errmsg *line)
{
    long gpus = submission->shape.gpus ? 0 : tres_gpu_count(submission->job.tres_per_node);
    shape_describe(&submission->written, &submission->shape, layout, line);
    if (gpus && submission->shape.min_nodes > MAX(submission->written.min_nodes, 1))
        error_format(line, "%s; each node has the %ld GPU%s requested per node", line->text, gpus,
                     PLURAL(gpus));
    if (layout == LAYOUT_STRIPE && submission_takes_all_memory(submission))
        error_format(line,
                     "%s; the job takes all of a node's memory, so no partner can join it: give "
                     "--mem or --mem-per-cpu",
                     line->text);
}

int submission_admit(struct submission *submission, const struct policy *policy,
                     enum job_layout layout, struct placement_request *placement,
                     struct errmsg *message)
{
    if (submission_fit(submission, policy, layout, message) < 0) {
        /* The advice must name the option that was given, which may be --exclusive --stripe. */
        static const char advice[] = "leave out --stripe";
        char *option = strstr(message->text, "leave out --spread");
        if (option && !submission->options.spread)
            memcpy(option, advice, sizeof advice - 1);
        return -1;
    }
    *placement = place(submission);
    shape_format(&submission->written, submission->state.written);
    describe(submission, layout, message);
    return 0;
}

struct written_job submission_written_job(const struct submission *submission)
{
    struct lane_range range = shape_lane_range(&submission->shape, KINDS(submission));
    struct written_job job = written_job_of(&submission->written, submission->shape.min_nodes,
                                            LANE_COUNT * range.fewest_cpus, range.threads);
    job.holds_whole_nodes = submission->state.spread;
    return job;
}
