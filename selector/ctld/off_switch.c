#include "selector/ctld/off_switch.h"

#include "common/job/request.h"
#include "selector/ctld/job_shape.h"
#include "selector/shared/job.h"

void off_switch_mark(job_record_t *job)
{
    if (job->details)
        job_setenv(job, OFF_VARIABLE, "1");
}

static void restore_sharing(details_t *details, long shared)
{
    details->share_res = shared == JOB_SHARED_OK ? 1 : NO_VAL8;
    details->whole_node = shared == JOB_SHARED_USER  ? WHOLE_NODE_USER
                          : shared == JOB_SHARED_MCS ? WHOLE_NODE_MCS
                                                     : 0;
}

/* Limits are checked against these counts before a job is tested, and squeue shows them. */
static void recount_request(job_record_t *job)
{
    const details_t *details = job->details;
    job->node_cnt_wag = job->total_nodes = job->total_cpus = job->cpu_cnt = 0;
    if (!job->tres_req_cnt)
        return;
    job->tres_req_cnt[TRES_ARRAY_NODE] = details->min_nodes;
    job->tres_req_cnt[TRES_ARRAY_CPU] = details->min_cpus;
    if (details->pn_min_memory)
        job->tres_req_cnt[TRES_ARRAY_MEM] =
            (details->pn_min_memory & ~MEM_PER_CPU) *
            (details->pn_min_memory & MEM_PER_CPU ? details->min_cpus : details->min_nodes);
    set_job_tres_req_str(job, false);
}

static void restore_shape(job_record_t *job, const struct job_state *state)
{
    struct shape before = job_shape_read(job), written;
    job_shape_withdraw_written(job);
    if (state->automatic || state->restored || state->resized ||
        !shape_parse(state->written, &written))
        return;
    /* srun and salloc go on using the nodes that they have doubled. */
    if (!job->batch_flag && (written.min_nodes || written.tasks_per_node))
        return;
    job_shape_write(job, &written);
    job_shape_export(job, &before, &written);
}

void off_switch_job_ended(job_record_t *job)
{
    struct job_state state;
    if (!job->details || !job_state_parse(job->admin_comment, &state))
        return;
    restore_shape(job, &state);
    state.restored = true;
    job_write_state(job, &state);
}

void off_switch_make_plain(job_record_t *job, const struct job_state *state)
{
    if (state->written_shared)
        restore_sharing(job->details, state->written_shared);
    restore_shape(job, state);
    if (!state->automatic)
        recount_request(job);
    off_switch_mark(job);
    job_remove_word(job, JOB_STATE_PREFIX);
    last_job_update = time(NULL);
}

void off_switch_apply_to_queue(void)
{
    int count = 0;
    struct job_state state;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (job_record_t *job; (job = list_next(jobs));) {
        if (IS_JOB_PENDING(job) && job->details && job_state_parse(job->admin_comment, &state)) {
            off_switch_make_plain(job, &state);
            count++;
        } else if (IS_JOB_FINISHED(job)) {
            off_switch_job_ended(job);
        }
    }
    list_iterator_destroy(jobs);
    info("weft: weft_off is set, so Weft's options are ignored; pending jobs made plain: %d",
         count);
    if (count > 0)
        schedule_job_save();
}
