/* Finished jobs from Slurm's accounting, through sacct. */
#ifndef WEFT_CLI_CMD_BILL_SACCT_H
#define WEFT_CLI_CMD_BILL_SACCT_H

#include "common/util/error.h"

/* As sacct's options of the same names. Each may be NULL. */
struct sacct_query {
    const char *start, *end; /* of the time in which a job ended */
    const char *users, *accounts, *jobs;
};

/* One run of a job; a requeued job has several. */
struct sacct_job {
    const char *id, *user, *account, *name, *admin_comment;
    double elapsed_s;
    double cores; /* Slurm's billing units, which are the CPUs unless the site weighs them */
};

/* Calls `take` for each job, whose strings last until it returns. Stops if it fails. */
typedef int sacct_taker(const struct sacct_job *job, void *context, struct errmsg *err);
int sacct_read(const struct sacct_query *query, sacct_taker *take, void *context,
               struct errmsg *err);

#endif
