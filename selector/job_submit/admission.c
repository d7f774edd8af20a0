#include "selector/job_submit/admission.h"

#include <string.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "selector/job_submit/submission.h"
#include "selector/shared/filtered.h"
#include "selector/shared/job.h"

static bool takes_all_memory(const job_desc_msg_t *job, const part_record_t *partition)
{
    if (!(partition_select_parameters(partition) & CR_MEMORY) || job->mem_per_tres)
        return false;
    if (job->pn_min_memory != NO_VAL64)
        return (job->pn_min_memory & ~MEM_PER_CPU) == 0;
    return !((partition->def_mem_per_cpu | slurm_conf.def_mem_per_cpu) & ~MEM_PER_CPU);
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

/* Slurm would give a spread job any node that holds its tasks, even if half of that node does not.
 */
static void keep_off_small_nodes(struct submission *submission)
{
    const struct inventory *inventory = &submission->inventory;
    struct lane_range range =
        shape_lane_range(&submission->shape, inventory->kinds, inventory->kind_count);
    if (inventory->kind_count > 1)
        submission->job->pn_min_cpus = (uint16_t)(LANE_COUNT * range.fewest_cpus - range.threads);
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
    if (submission_divides_gpus(submission) && !tres_gpu_count(job->tres_per_node)) {
        job_desc_divide_gpus(job, submission->shape.min_nodes);
        state->resized = true;
    }
    if (state->spread) {
        keep_off_small_nodes(submission);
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
    if (submission_fit(submission, &admission->policy, layout, &admission->note) < 0) {
        /* The advice must name the option that was given, which may be --exclusive --stripe. */
        static const char advice[] = "leave out --stripe";
        char *option = strstr(note->text, "leave out --spread");
        if (option && !submission->options.spread)
            memcpy(option, advice, sizeof advice - 1);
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
    return submission->shape.min_nodes >= (long)LANE_COUNT * POLICY_DEFAULT_MIN_NODES &&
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
    bool fits =
        submission_fit(submission, &admission->policy, LAYOUT_STRIPE, &admission->note) == 0;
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
