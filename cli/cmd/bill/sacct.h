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
    double
        cores; /* Slurm's billing units, which are the CPUs unless the site sets billing weights */
};

/* Calls `visit` for each job, whose strings are valid only during the call. Stops if it fails. */
typedef int sacct_visitor(const struct sacct_job *job, void *context, struct errmsg *err);
int sacct_read(const struct sacct_query *query, sacct_visitor *visit, void *context,
               struct errmsg *err);

#endif
