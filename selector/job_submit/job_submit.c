/* job_submit/weft: admits jobs to lanes, and checks the updates of jobs. */
#include "selector/compat/running_slurm.h"
#include "selector/job_submit/admission.h"
#include "selector/job_submit/update.h"

PLUGIN_EXPORT const char plugin_name[] = "Weft's admission to lanes";
PLUGIN_EXPORT const char plugin_type[] = "job_submit/weft";

PLUGIN_EXPORT int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message);
PLUGIN_EXPORT int job_modify(job_desc_msg_t *change, job_record_t *job,
                             uint32_t submit_uid JOB_MODIFY_PARAMETERS);

int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message)
{
    (void)submit_uid;
    if (running_slurm_mismatch())
        return SLURM_SUCCESS;
    struct admission admission;
    admission_open(&admission);
    int result = admission_check(&admission, job);
    if (admission.note.text[0])
        xstrfmtcat(*message, "%sweft: %s", *message ? "\n" : "", admission.note.text);
    return result < 0 ? ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE : SLURM_SUCCESS;
}

int job_modify(job_desc_msg_t *change, job_record_t *job, uint32_t submit_uid JOB_MODIFY_PARAMETERS)
{
    (void)submit_uid;
    if (running_slurm_mismatch())
        return SLURM_SUCCESS;
    struct errmsg err;
    int status = update_check(change, job, &err);
    if (status == SLURM_SUCCESS) {
        update_keep_state(change, job);
    } else {
        info("weft: JobId=%u: %s", job->job_id, err.text);
        JOB_MODIFY_MESSAGE("weft: %s", err.text);
    }
    return status;
}
