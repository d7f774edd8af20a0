#include "selector/job_submit/update.h"

#include "common/comment/comment.h"
#include "common/comment/sharing_usage.h"
#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "selector/job_submit/admission.h"
#include "selector/job_submit/job_desc.h"
#include "selector/job_submit/site.h"
#include "selector/shared/job.h"

/* Checking */

static char *updated_text(char *changed, char *held)
{
    return !changed ? held : changed[0] ? changed : NULL;
}

#define UPDATED(member, unset, held) (change->member != (unset) ? change->member : (held))

/* The request as it would be after the change. It points into both. */
static job_desc_msg_t updated_request(const job_desc_msg_t *change, const job_record_t *job)
{
    const details_t *details = job->details;
    job_desc_msg_t request;
    slurm_init_job_desc_msg(&request);
    request.user_id = job->user_id;
    request.account = updated_text(change->account, job->account);
    request.qos = updated_text(change->qos, job->qos_ptr ? job->qos_ptr->name : NULL);
    request.partition = updated_text(change->partition, job->partition);
    request.reservation = updated_text(change->reservation, job->resv_name);
    request.features = updated_text(change->features, details->features);
    request.exc_nodes = updated_text(change->exc_nodes, details->exc_nodes);
    request.tres_per_job = updated_text(change->tres_per_job, job->tres_per_job);
    request.tres_per_node = updated_text(change->tres_per_node, job->tres_per_node);
    request.tres_per_task = updated_text(change->tres_per_task, job->tres_per_task);
    request.cpus_per_tres = updated_text(change->cpus_per_tres, job->cpus_per_tres);
    request.time_limit = UPDATED(time_limit, NO_VAL, job->time_limit);
    request.min_nodes = UPDATED(min_nodes, NO_VAL, details->min_nodes);
    request.max_nodes = UPDATED(max_nodes, NO_VAL, details->max_nodes);
    request.num_tasks =
        UPDATED(num_tasks, NO_VAL, job->bit_flags & JOB_NTASKS_SET ? details->num_tasks : 0);
    request.ntasks_per_node = UPDATED(ntasks_per_node, NO_VAL16, details->ntasks_per_node);
    request.cpus_per_task = UPDATED(cpus_per_task, NO_VAL16, details->orig_cpus_per_task);
    request.pn_min_cpus = UPDATED(pn_min_cpus, NO_VAL16, (uint16_t)details->orig_pn_min_cpus);
    request.pn_min_memory = UPDATED(pn_min_memory, NO_VAL64, details->orig_pn_min_memory);
    request.overcommit = details->overcommit;
    if (details->mc_ptr) {
        request.threads_per_core = details->mc_ptr->threads_per_core;
        request.ntasks_per_core = details->mc_ptr->ntasks_per_core;
    }
    return request;
}

static bool moves(const job_desc_msg_t *change)
{
    return change->partition || change->qos || change->account;
}

static bool narrows(const job_desc_msg_t *change)
{
    return change->features || change->exc_nodes || change->reservation || change->tres_per_job ||
           change->tres_per_node || change->tres_per_task || change->cpus_per_tres ||
           change->time_limit != NO_VAL;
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

int update_check(const job_desc_msg_t *change, const job_record_t *job, struct errmsg *err)
{
    struct job_state state;
    if (!may_hand_over(change, job, err))
        return ESLURM_NOT_SUPPORTED;
    if (!IS_JOB_PENDING(job) || !job->details ||
        !(moves(change) || narrows(change) || job_desc_resizes(change)) ||
        !job_state_parse(job->admin_comment, &state) || state.automatic)
        return SLURM_SUCCESS;
    struct admission admission;
    admission_open(&admission);
    job_desc_msg_t updated = updated_request(change, job);
    struct site *site = site_open(&updated, false, !admission.controller);
    if (!site)
        return SLURM_SUCCESS;
    struct job_request request = job_desc_read(&updated);
    struct shape shape = feasibility_final_shape(site, &request);
    /* A spread job's minimum is for the whole node. */
    if (state.spread)
        shape.min_cpus_per_node /= LANE_COUNT;
    int status = SLURM_SUCCESS;
    if (moves(change) && feasibility_check_policy(site, &admission.policy, &state, err) < 0)
        status = ESLURM_ACCESS_DENIED;
    else if (feasibility_check_shape(site, &request, &state, &shape, err) < 0)
        status = ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
    site_close(site);
    return status;
}

/* AdminComment */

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

/* Slurm passes one message to every task of an array and every component of a heterogeneous job, so
 * each must start from the words that were sent. They are kept in the message's script, which an
 * update does not use. */
static void restore_sent_words(job_desc_msg_t *change)
{
    if (!change->script)
        change->script = xstrdup(change->admin_comment);
    size_t length;
    comment_edit(&change->admin_comment, JOB_STATE_PREFIX, NULL);
    comment_edit(&change->admin_comment, SUMMARY_PREFIX,
                 comment_find(change->script, SUMMARY_PREFIX, &length));
    comment_edit(&change->admin_comment, SHARING_USAGE_PREFIX,
                 comment_find(change->script, SHARING_USAGE_PREFIX, &length));
}

/* Nodes and administrators can only replace the whole comment, starting from a copy that may be out
 * of date. This runs under the job lock, and restores the words that they would overwrite. */
static void merge_comment(job_desc_msg_t *change, const job_record_t *job)
{
    char **comment = &change->admin_comment;
    restore_sent_words(change);
    keep_word(comment, job, JOB_STATE_PREFIX);
    if (!has_better_summary(*comment, job))
        keep_word(comment, job, SUMMARY_PREFIX);
    if (!has_better_usage(*comment, job))
        keep_word(comment, job, SHARING_USAGE_PREFIX);
}

/* The shapes in a job's state were made for its request as submitted. If that changes, an automatic
 * job becomes a plain one. In a striped job, the nodes as written follow those on lanes. */
static void update_shapes(const job_desc_msg_t *change, job_record_t *job)
{
    struct job_state state;
    struct shape written;
    if (!IS_JOB_PENDING(job) || !job->details || !job_state_parse(job->admin_comment, &state))
        return;
    bool resizes = job_desc_resizes(change);
    if (state.automatic && (resizes || change->partition || job_desc_fixes_layout(change))) {
        job_remove_word(job, JOB_STATE_PREFIX);
    } else if (resizes && shape_parse(state.written, &written)) {
        if (change->min_nodes != NO_VAL && written.min_nodes)
            written.min_nodes = written.max_nodes =
                howmany(written.min_nodes * change->min_nodes, MAX(job->details->min_nodes, 1));
        shape_format(&written, state.written);
        state.resized = true;
        job_write_state(job, &state);
    }
}

void update_keep_state(job_desc_msg_t *change, job_record_t *job)
{
    update_shapes(change, job);
    if (change->admin_comment)
        merge_comment(change, job);
}
