/* Finished jobs from Slurm's accounting. sacct runs as the caller, so Slurm decides which jobs are
 * shown. */
#ifndef WEFT_CLI_LIB_SACCT_H
#define WEFT_CLI_LIB_SACCT_H

#include <time.h>

#include "cli/lib/rows.h"

/* As sacct's options of the same names. Each may be NULL. */
struct sacct_query {
    /* Of the time in which a job ended: from midnight until now by default. A job that ended at
     * `end` belongs to the next period. */
    const char *start, *end;
    const char *users, *accounts, *partitions, *jobs;
};

/* `format` names the fields as sacct's --format does, such as "JobID,User". Each row is one run of
 * a job; a requeued job has several. */
int sacct_read(const struct sacct_query *query, const char *format, row_visitor *visit,
               void *context, struct errmsg *err);

/* The job's AdminComment if that has the word. Otherwise its SystemComment, to which
 * weft-keep-comment copies Weft's words. */
const char *sacct_comment(const char *admin_comment, const char *system_comment,
                          const char *prefix);

/* The amount of a resource, such as "cpu", in a list such as AllocTRES; NAN if it has none. */
double sacct_tres(const char *list, const char *name);

/* A time for a query. */
struct sacct_time {
    char text[32];
};
struct sacct_time sacct_time(time_t time);

#endif
