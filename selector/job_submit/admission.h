/* Decides at submission whether a job may use lanes, and in what shape. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_ADMISSION_H
#define WEFT_SELECTOR_JOB_SUBMIT_ADMISSION_H

#include "selector/shared/controller.h"

struct admission {
    const struct controller *controller; /* NULL under another select plugin */
    struct policy policy;
    struct errmsg note; /* the reason for a rejection, what the job has become, or empty */
};

/* Reshapes a striped or spread job and writes its job state. An automatic job only gets a job
 * state, and other jobs are not changed. Returns -1 if the job is rejected. */
int admission_check(struct admission *admission, job_desc_msg_t *job);

/* Reads the policy, and finds the controller module if Weft's select plugin is in use. */
void admission_open(struct admission *admission);

#endif
