#include "selector/job_submit/admission.h"

#include <math.h>
#include <string.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "model/sched/script_check.h"
#include "selector/job_submit/feasibility.h"
#include "selector/job_submit/job_desc.h"
#include "selector/shared/filtered.h"
#include "selector/shared/job.h"

static bool any_node_splits(const struct inventory *inventory)
{
    for (int i = 0; i < inventory->kind_count; i++)
        if (inventory->kinds[i].lane_cores > 0)
            return true;
    return false;
}

static bool takes_all_memory(const job_desc_msg_t *job, const part_record_t *partition)
{
    if (!(partition_select_parameters(partition) & CR_MEMORY) || job->mem_per_tres)
        return false;
    if (job->pn_min_memory != NO_VAL64)
        return (job->pn_min_memory & ~MEM_PER_CPU) == 0;
    return !((partition->def_mem_per_cpu | slurm_conf.def_mem_per_cpu) & ~MEM_PER_CPU);
}

/* The job that is being submitted. */
struct submission {
    job_desc_msg_t *job;
    struct request request;
    struct job_options options;
    enum filtering filtering;
    struct partitions partitions;
    struct job_state state;
    struct shape received, written, shape;
    struct inventory inventory;
    struct script_verdict script;
};

static struct job_state initial_state(const struct admission *admission,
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
        state.min_share_pct = lround(admission->policy.min_share_pct);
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
    return script_counts_tasks(
        job->script, written->min_nodes * written_job_of(written, 1, 0, threads).cpus_per_node);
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
                               range.most_cpus},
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

/* Slurm may put any number of a job's --gpus on a node, unless it is told how many. */
static bool divides_gpus(const struct submission *submission)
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
           MAX(shape->min_cpus_per_node, feasibility_cpus_for_memory(submission->partitions.list[0],
                                                                     shape->memory_per_node_mb)) >
               MAX(submission->received.cpus_per_task, submission->request.cpus_per_task);
}

static int fit(struct admission *admission, struct submission *submission, enum job_layout layout)
{
    job_desc_msg_t *job = submission->job;
    struct job_state *state = &submission->state;
    struct shape *shape = &submission->shape;
    const struct inventory *inventory = &submission->inventory;
    struct errmsg *err = &admission->note;
    *state = initial_state(admission, &submission->options, layout);
    if (feasibility_check_policy(&admission->policy, &submission->partitions, job, state, err) < 0)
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
        shape_multiply(shape, inventory->kinds, inventory->kind_count);
    if (shape_fit(shape, layout, inventory->kinds, inventory->kind_count, err) < 0) {
        if (shape->cpus_per_task > MAX(submission->received.cpus_per_task, 1) &&
            !submission->request.cpus_per_task)
            error_format(err, "%s (MaxMemPerCPU or --cpus-per-gpu gives each task %ld CPUs)",
                         err->text, shape->cpus_per_task);
        return -1;
    }
    if (divides_gpus(submission) && shape_check_gpus(&submission->written, shape, err) < 0)
        return -1;
    if (job->script && job->het_job_offset == NO_VAL && fit_script(submission, err) < 0)
        return -1;
    state->cpus = shape_size(shape, inventory->kinds, inventory->kind_count);
    return feasibility_check_shape(&submission->partitions, job, state, shape, err);
}

/* Stock cons_tres would fill the first socket of the first nodes. */
static void distribute_evenly(struct submission *submission)
{
    const struct shape *shape = &submission->shape;
    long on_a_node =
        shape->tasks_per_node ? shape->tasks_per_node : howmany(shape->tasks, shape->min_nodes);
    if (on_a_node == 0)
        return;
    submission->job->ntasks_per_node = (uint16_t)on_a_node;
    if (!shape->tasks_per_socket && !shape->whole_sockets)
        submission->job->ntasks_per_socket =
            (uint16_t)howmany(on_a_node, submission->inventory.fewest_sockets);
}

static void write_state(const struct admission *admission, struct submission *submission)
{
    job_desc_msg_t *job = submission->job;
    struct job_state *state = &submission->state;
    struct profile_key key =
        profile_key_make(job->user_id, job->name ? job->name : "", (uint32_t)state->cpus);
    if (admission->controller)
        state->class = admission->controller->get_class(&key, state->declared);
    char word[JOB_STATE_MAX_BYTES];
    job_state_format(state, word);
    comment_edit(&job->admin_comment, JOB_STATE_PREFIX, word);
}

static void grant(const struct admission *admission, struct submission *submission)
{
    job_desc_msg_t *job = submission->job;
    struct job_state *state = &submission->state;
    shape_format(&submission->written, state->written);
    job_desc_write_shape(job, &submission->received, &submission->shape);
    if (divides_gpus(submission) && !tres_gpu_count(job->tres_per_node)) {
        job_desc_divide_gpus(job, submission->shape.min_nodes);
        state->resized = true;
    }
    if (state->spread) {
        state->written_shared = job->shared;
        job->shared = JOB_SHARED_NONE;
    } else if (!admission->controller && !submission->shape.overcommit) {
        distribute_evenly(submission);
    }
    write_state(admission, submission);
}

static int admit(struct admission *admission, struct submission *submission, enum job_layout layout)
{
    struct errmsg *note = &admission->note;
    if (fit(admission, submission, layout) < 0) {
        /* The advice must name the option that was given, which may be --exclusive --stripe. */
        char *option = strstr(note->text, "leave out --spread");
        if (option && !submission->options.spread)
            memcpy(option, "leave out --stripe", strlen("leave out --stripe"));
        return -1;
    }
    long gpus = submission->shape.gpus ? 0 : tres_gpu_count(submission->job->tres_per_node);
    grant(admission, submission);

    shape_describe(&submission->written, &submission->shape, layout, note);
    if (gpus && submission->shape.min_nodes > MAX(submission->written.min_nodes, 1))
        error_format(note, "%s; each node has the %ld GPU%s requested per node", note->text, gpus,
                     PLURAL(gpus));
    if (layout == LAYOUT_STRIPE &&
        takes_all_memory(submission->job, submission->partitions.list[0]))
        error_format(note,
                     "%s; the job takes all of a node's memory, so no partner can join it: give "
                     "--mem or --mem-per-cpu",
                     note->text);
    return 0;
}

/* Automatic jobs */

static bool is_automatic(const struct admission *admission, const struct submission *submission)
{
    if (submission->options.stripe_auto)
        return true;
    for (int i = 0; i < submission->partitions.count; i++)
        if (!name_list_has(&admission->policy.default_partitions,
                           submission->partitions.list[i]->name))
            return false;
    return !submission->options.stripe && !submission->options.stripe_declined;
}

/* Only a batch job can be reshaped when it starts: srun and salloc keep their own copy of the
 * request. */
static bool can_be_reshaped(const struct admission *admission, const struct submission *submission)
{
    const job_desc_msg_t *job = submission->job;
    return admission->controller && job->script && job->het_job_offset == NO_VAL &&
           !job_desc_fixes_layout(job) && !takes_all_memory(job, submission->partitions.list[0]);
}

/* A job that did not ask must show no sign that it depends on its nodes. */
static bool may_stripe_unasked(const struct admission *admission,
                               const struct submission *submission)
{
    const job_desc_msg_t *job = submission->job;
    return submission->shape.min_nodes >= LANE_COUNT * POLICY_DEFAULT_MIN_NODES &&
           submission->script.is_plain && !job_desc_places_tasks(job) &&
           !admission->controller->failed_on_a_lane(job->user_id, job->name);
}

/* Records the shape that the job would have on lanes, and changes nothing else. A job that cannot
 * have one is not rejected: it is a plain job. */
static void offer_choice(struct admission *admission, struct submission *submission)
{
    const struct inventory *inventory = &submission->inventory;
    struct job_state *state = &submission->state;
    submission->filtering = NOT_FILTERED;
    bool fits = fit(admission, submission, LAYOUT_STRIPE) == 0;
    admission->note.text[0] = '\0';
    if (!fits ||
        !shape_suits_both_layouts(&submission->shape, inventory->kinds, inventory->kind_count))
        return;
    state->by_default = !submission->options.stripe_auto;
    if (state->by_default && !may_stripe_unasked(admission, submission))
        return;
    state->automatic = state->compact = true;
    submission->shape.max_nodes = submission->shape.min_nodes;
    shape_format(&submission->shape, state->on_lanes);
    write_state(admission, submission);
}

/* The client may have doubled the job, if its slurm.conf does not have weft_off yet. */
static void leave_as_written(job_desc_msg_t *job)
{
    struct shape received = job_desc_read_shape(job), written;
    if (job->script && job_desc_read_written_shape(job, &written))
        job_desc_write_shape(job, &received, &written);
    job_desc_setenv(job, OFF_VARIABLE, "1");
}

int admission_check(struct admission *admission, job_desc_msg_t *job)
{
    /* sbatch has put a copy in the script's environment, where nothing reads it. */
    job_desc_setenv(job, "SLURM_SPANK_" FILTERED_VARIABLE, NULL);
    if (admission->policy.off || job_desc_is_off(job)) {
        leave_as_written(job);
        return 0;
    }
    job_desc_setenv(job, AUTO_VARIABLE, NULL);
    job_desc_setenv(job, WRITTEN_VARIABLE, NULL);
    struct submission submission = {.job = job};
    if (job_desc_read_request(job, &submission.request, &admission->note) < 0 ||
        request_resolve(&submission.request, &submission.options, &admission->note) < 0)
        return -1;
    submission.filtering = job_desc_filtering(job);
    submission.partitions = partitions_find(job, true);
    if (submission.partitions.count == 0 || job->min_nodes == 0) {
        xfree(submission.partitions.list);
        return 0;
    }

    int result = 0;
    enum job_layout layout = layout_asked(&submission.options, job->shared == JOB_SHARED_NONE);
    if (layout != LAYOUT_COMPACT)
        result = admit(admission, &submission, layout);
    else if (is_automatic(admission, &submission) && can_be_reshaped(admission, &submission))
        offer_choice(admission, &submission);
    xfree(submission.inventory.kinds);
    xfree(submission.partitions.list);
    return result;
}

void admission_open(struct admission *admission)
{
    static const char anchor;
    const char *cause;
    admission->note.text[0] = '\0';
    admission->controller = NULL;
    /* dlopen() of a module that is not loaded would open its file while slurmctld holds locks. */
    if (xstrstr(slurm_conf.select_type, "weft"))
        admission->controller = controller_find(&anchor, RTLD_NOW | RTLD_NOLOAD, &cause);
    if (admission->controller && admission->controller->get_policy(&admission->policy))
        return;

    struct errmsg err;
    admission->controller = NULL;
    if (policy_parse(slurm_conf.sched_params, &admission->policy, &err) < 0)
        error("weft: invalid SchedulerParameters: %s; the other keys apply", err.text);
}
