/* Works out the shape that a new job has on lanes, without changing the job. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_SUBMISSION_H
#define WEFT_SELECTOR_JOB_SUBMIT_SUBMISSION_H

#include "model/sched/policy.h"
#include "model/sched/script_check.h"
#include "selector/job_submit/inventory.h"
#include "selector/job_submit/job_desc.h"

struct submission {
    job_desc_msg_t *job;
    struct request request;
    struct job_options options;
    enum filtering filtering;
    struct partitions partitions;

    /* Set by submission_fit(). */
    struct job_state state;
    struct shape received, written, shape;
    struct inventory inventory;
    struct script_verdict script;
};

/* Returns -1, with the cause and the fix, if the job would differ on lanes or could never start
 * there. Either way, the caller frees the inventory's kinds. */
int submission_fit(struct submission *submission, const struct policy *policy,
                   enum job_layout layout, struct errmsg *err);

/* Whether Slurm must be told how many of the job's --gpus go on each node. It might otherwise put
 * nearly all of them on one. */
bool submission_divides_gpus(const struct submission *submission);

#endif
