#include "selector/job_submit/admission.h"

#include <stdlib.h>

#include "model/affinity/lanes.h"
#include "model/submit/submission.h"
#include "selector/job_submit/job_desc.h"
#include "selector/job_submit/site.h"
#include "selector/shared/job.h"

static void write_state(const struct admission *admission, struct job_state *state,
                        job_desc_msg_t *job)
{
    struct profile_key key =
        profile_key_make(job->user_id, job->name ? job->name : "", (uint32_t)state->cpus);
    if (admission->controller)
        state->class = admission->controller->get_class(&key, state->declared);
    char word[JOB_STATE_MAX_BYTES];
    job_state_format(state, word);
    comment_edit(&job->admin_comment, JOB_STATE_PREFIX, word);
}

static int admit(struct admission *admission, struct submission *submission, job_desc_msg_t *job,
                 enum job_layout layout)
{
    struct job_state *state = &submission->state;
    struct placement_request placement;
    if (submission_admit(submission, &admission->policy, layout, &placement, &admission->note) < 0)
        return -1;
    job_desc_write_shape(job, &submission->job.shape, &submission->shape);
    if (placement.divides_gpus) {
        job_desc_divide_gpus(job, submission->shape.min_nodes);
        state->resized = true;
    }
    if (placement.node_cpus)
        job->pn_min_cpus = (uint16_t)placement.node_cpus;
    if (placement.most_tasks_per_node)
        job->ntasks_per_node = (uint16_t)placement.most_tasks_per_node;
    if (placement.most_tasks_per_socket)
        job->ntasks_per_socket = (uint16_t)placement.most_tasks_per_socket;
    if (placement.most_nodes)
        job->max_nodes = (uint32_t)placement.most_nodes;
    job_desc_setenv(job, SCRIPT_VARIABLE_PREFIX SLOTS_VARIABLE,
                    *placement.slots ? placement.slots : NULL);
    if (state->spread) {
        state->written_shared = job->shared;
        job->shared = JOB_SHARED_NONE;
    }
    write_state(admission, state, job);
    return 0;
}

/* Automatic jobs */

static bool is_automatic(const struct admission *admission, const struct submission *submission)
{
    if (submission->options.stripe_auto)
        return true;
    for (int i = 0; i < submission->site->partition_count; i++)
        if (!name_list_has(&admission->policy.default_partitions,
                           submission->site->partitions[i].name))
            return false;
    return !submission->options.stripe && !submission->options.stripe_declined;
}

/* Only a batch job can be reshaped when it starts: srun and salloc keep their own copy of the
 * request. */
static bool can_be_reshaped(const struct admission *admission, const struct submission *submission,
                            const job_desc_msg_t *job)
{
    return admission->controller && job->script && job->het_job_offset == NO_VAL &&
           !job_desc_fixes_layout(job) && !submission_takes_all_memory(submission);
}

/* A job that did not ask must show no sign that it depends on its nodes. */
static bool may_stripe_unasked(const struct admission *admission,
                               const struct submission *submission, const job_desc_msg_t *job)
{
    return submission->shape.min_nodes >= (long)LANE_COUNT * POLICY_DEFAULT_MIN_NODES &&
           submission->script.is_plain && !job_desc_places_tasks(job) &&
           !admission->controller->failed_on_a_lane(job->user_id, job->name);
}

/* Records the shape that the job would have on lanes, and changes nothing else. A job that cannot
 * have one is not rejected: it is a plain job. */
static void offer_choice(struct admission *admission, struct submission *submission,
                         job_desc_msg_t *job)
{
    const struct inventory *inventory = &submission->inventory;
    struct job_state *state = &submission->state;
    submission->filtered.filtering = NOT_FILTERED;
    bool fits =
        submission_fit(submission, &admission->policy, LAYOUT_STRIPE, &admission->note) == 0;
    admission->note.text[0] = '\0';
    if (!fits || !shape_suits_both_layouts(&submission->shape, inventory->kinds.items,
                                           (int)inventory->kinds.count))
        return;
    state->by_default = !submission->options.stripe_auto;
    if (state->by_default && !may_stripe_unasked(admission, submission, job))
        return;
    state->automatic = state->compact = true;
    submission->shape.max_nodes = submission->shape.min_nodes;
    shape_format(&submission->shape, state->on_lanes);
    write_state(admission, state, job);
}

/* The client may have doubled the job, if its slurm.conf does not have weft_off yet. */
static void leave_as_written(job_desc_msg_t *job)
{
    struct shape received = job_desc_read(job).shape;
    struct filtered filtered;
    job_desc_read_options(job, &filtered, NULL);
    if (job->script && filtered.doubled)
        job_desc_write_shape(job, &received, &filtered.written);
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
    struct submission submission = {.job = job_desc_read(job)};
    if (job_desc_read_options(job, &submission.filtered, &admission->note) < 0 ||
        request_resolve(&submission.filtered.request, &submission.options, &admission->note) < 0)
        return -1;
    struct site *site = job->min_nodes ? site_open(job, true, !admission->controller) : NULL;
    if (!site)
        return 0;
    submission.site = site;

    int result = 0;
    enum job_layout layout = layout_asked(&submission.options, submission.job.exclusive);
    if (layout != LAYOUT_COMPACT)
        result = admit(admission, &submission, job, layout);
    else if (is_automatic(admission, &submission) && can_be_reshaped(admission, &submission, job))
        offer_choice(admission, &submission, job);
    free(submission.inventory.kinds.items);
    site_close(site);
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
