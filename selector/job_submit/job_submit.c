/* job_submit/weft: admits jobs to lanes, and preserves Weft's words in AdminComment updates. */
#include "selector/job_submit/admission.h"

#include "common/comment/comment.h"
#include "common/comment/sharing_usage.h"
#include "selector/job_submit/job_desc.h"
#include "selector/shared/job.h"

PLUGIN_EXPORT const char plugin_name[] = "Weft's admission to lanes";
PLUGIN_EXPORT const char plugin_type[] = "job_submit/weft";
PLUGIN_EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

PLUGIN_EXPORT int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message);
PLUGIN_EXPORT int job_modify(job_desc_msg_t *change, job_record_t *job,
                             uint32_t submit_uid JOB_MODIFY_PARAMETERS);

static void open_admission(struct admission *admission)
{
    const char *cause;
    admission->note.text[0] = '\0';
    admission->controller = NULL;
    /* dlopen() of a module that is not loaded would open its file while slurmctld holds locks. */
    if (xstrstr(slurm_conf.select_type, "weft"))
        admission->controller = controller_find(plugin_type, RTLD_NOW | RTLD_NOLOAD, &cause);
    if (admission->controller && admission->controller->get_policy(&admission->policy))
        return;

    struct errmsg err;
    admission->controller = NULL;
    if (policy_parse(slurm_conf.sched_params, &admission->policy, &err) < 0)
        error("weft: invalid SchedulerParameters: %s; the other keys apply", err.text);
}

int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message)
{
    (void)submit_uid;
    struct admission admission;
    open_admission(&admission);
    int result = admission_check(&admission, job);
    if (admission.note.text[0])
        xstrfmtcat(*message, "%sweft: %s", *message ? "\n" : "", admission.note.text);
    return result < 0 ? ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE : SLURM_SUCCESS;
}

/* Copies the job's current word, if it has one, into the new comment. */
static void keep_word(char **comment, const job_record_t *job, const char *prefix)
{
    size_t length;
    const char *word = comment_find(job->admin_comment, prefix, &length);
    if (word)
        comment_edit(comment, prefix, word);
}

static bool has_better_summary(const char *comment, const job_record_t *job)
{
    struct summary sent, held;
    return summary_parse(comment, &sent, NULL) > 0 &&
           (summary_parse(job->admin_comment, &held, NULL) <= 0 || summary_outweighs(&sent, &held));
}

static bool has_better_usage(const char *comment, const job_record_t *job)
{
    struct sharing_usage sent, held;
    return sharing_usage_parse(comment, &sent, NULL) > 0 &&
           (sharing_usage_parse(job->admin_comment, &held, NULL) <= 0 ||
            sharing_usage_supersedes(&sent, &held));
}

/* Nodes and administrators can only replace the whole comment, starting from a copy that may be out
 * of date. This runs under the job lock, and restores the words that they would overwrite. */
static void merge_comment(char **comment, const job_record_t *job)
{
    /* One update can apply to many jobs, and must not carry one job's state to the next. */
    comment_edit(comment, JOB_STATE_PREFIX, NULL);
    keep_word(comment, job, JOB_STATE_PREFIX);
    if (!has_better_summary(*comment, job))
        keep_word(comment, job, SUMMARY_PREFIX);
    if (!has_better_usage(*comment, job))
        keep_word(comment, job, SHARING_USAGE_PREFIX);
}

/* The shapes in a job's state were made for its request as submitted. If that changes, an automatic
 * job becomes a plain one, and a striped job has no written shape to go back to. */
static void forget_shapes(const job_desc_msg_t *change, job_record_t *job)
{
    struct job_state state;
    if (!IS_JOB_PENDING(job) || !job_state_parse(job->admin_comment, &state))
        return;
    bool resizes = job_desc_resizes(change);
    if (state.automatic && (resizes || change->partition || job_desc_fixes_layout(change))) {
        job_remove_word(job, JOB_STATE_PREFIX);
    } else if (resizes) {
        state.written[0] = '\0';
        job_write_state(job, &state);
    }
}

static bool asked_for_its_lane(const job_record_t *job)
{
    struct job_state state;
    return job && job_state_parse(job->admin_comment, &state) && !state.spread && !state.compact &&
           !state.by_default;
}

/* Slurm forgets which cores a job has handed over to the one that it expands, so lanes would not
 * survive. By the time it asks the select plugin, it has begun to kill the job. */
static bool may_hand_over(const job_desc_msg_t *change, const job_record_t *job, struct errmsg *err)
{
    uint32_t target = change->min_nodes == 0 && job->details ? job->details->expanding_jobid : 0;
    if (!target || !(asked_for_its_lane(job) || asked_for_its_lane(find_job_record(target))))
        return true;
    error_format(err,
                 "cannot add this job to job %u: Slurm cannot merge lanes; submit both jobs "
                 "without --stripe",
                 target);
    return false;
}

int job_modify(job_desc_msg_t *change, job_record_t *job, uint32_t submit_uid JOB_MODIFY_PARAMETERS)
{
    (void)submit_uid;
    struct errmsg err;
    if (!may_hand_over(change, job, &err)) {
        info("weft: JobId=%u: %s", job->job_id, err.text);
        JOB_MODIFY_MESSAGE("weft: %s", err.text);
        return ESLURM_NOT_SUPPORTED;
    }
    forget_shapes(change, job);
    if (change->admin_comment)
        merge_comment(&change->admin_comment, job);

    struct job_state state;
    if (!IS_JOB_PENDING(job) || !(change->partition || change->qos || change->account) ||
        !job_state_parse(job->admin_comment, &state) || state.automatic)
        return SLURM_SUCCESS;
    struct admission admission;
    open_admission(&admission);
    if (admission_check_move(&admission, job, &state, change) == 0)
        return SLURM_SUCCESS;
    info("weft: JobId=%u: %s", job->job_id, admission.note.text);
    JOB_MODIFY_MESSAGE("weft: %s", admission.note.text);
    return ESLURM_ACCESS_DENIED;
}
