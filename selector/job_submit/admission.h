/* At submission: whether a job may have lanes, and in what shape. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_ADMISSION_H
#define WEFT_SELECTOR_JOB_SUBMIT_ADMISSION_H

#include "selector/shared/controller.h"

struct admission {
    const struct controller *controller; /* NULL under another select plugin */
    struct policy policy;
    struct errmsg note; /* the cause of a refusal, or a warning, or empty */
};

/* Reshapes a job that takes a lane, and gives it a permit. Leaves any other alone. */
int admission_check(struct admission *admission, job_desc_msg_t *job);

/* Whether a waiting job with this permit may move as `change` says. */
int admission_check_move(struct admission *admission, const job_record_t *job,
                         const struct job_state *state, const job_desc_msg_t *change);

#endif
