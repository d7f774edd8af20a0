/* A request's QOS, and the limits that the accounting database sets for it. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_ACCOUNTING_H
#define WEFT_SELECTOR_JOB_SUBMIT_ACCOUNTING_H

#include "selector/compat/compat.h"

#include "model/submit/feasibility.h"

/* Returns the name of the job's QOS, which the caller frees, or NULL. */
char *accounting_qos_name(const job_desc_msg_t *job, const part_record_t *partition);

/* Returns -1, and names the limit, if the job could not start even with no other job running. */
int accounting_check(const job_desc_msg_t *job, const part_record_t *partition,
                     const struct holding *holding, struct errmsg *err);

#endif
