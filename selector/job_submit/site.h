/* The partitions and the nodes on which a request can run, from slurmctld's own records. */
#ifndef WEFT_SELECTOR_JOB_SUBMIT_SITE_H
#define WEFT_SELECTOR_JOB_SUBMIT_SITE_H

#include "selector/compat/compat.h"

#include "model/submit/feasibility.h"

/* Returns NULL if the request names no known partition, which Slurm then rejects. The site points
 * to `job`. */
struct site *site_open(const job_desc_msg_t *job, bool is_new_job, bool stock_cons_tres);
void site_close(struct site *site);

#endif
