/* Finished jobs from Slurm's accounting. sacct runs as the caller, so Slurm decides which jobs are
 * shown. */
#ifndef WEFT_CLI_LIB_SACCT_H
#define WEFT_CLI_LIB_SACCT_H

#include "common/util/error.h"

#define SACCT_MAX_FIELDS 32

/* As sacct's options of the same names. Each may be NULL. */
struct sacct_query {
    /* Of the time in which a job ended: from midnight until now by default. A job that ended at
     * `end` belongs to the next period. */
    const char *start, *end;
    const char *users, *accounts, *partitions, *jobs;
};

/* `fields` has the values of one run of a job; a requeued job has several. They may hold any byte,
 * may be changed, and last only for the call. Times are in seconds since the epoch. */
typedef int sacct_visitor(char *const fields[], void *context, struct errmsg *err);

/* `format` names the fields as sacct's --format does, such as "JobID,User". Stops if `visit` fails.
 */
int sacct_read(const struct sacct_query *query, const char *format, sacct_visitor *visit,
               void *context, struct errmsg *err);

/* The job's AdminComment if that has the word. Otherwise its SystemComment, to which
 * weft-keep-comment copies Weft's words. */
const char *sacct_comment(const char *admin_comment, const char *system_comment,
                          const char *prefix);

#endif
