/* The allocation in which a trial runs. */
#ifndef WEFT_CLI_CMD_TRIAL_ALLOCATION_H
#define WEFT_CLI_CMD_TRIAL_ALLOCATION_H

#include <limits.h>
#include <stdbool.h>

#include "common/util/error.h"

/* What the user asked for. 0 and NULL select the default. */
struct allocation_request {
    long nodes, tasks, cores_per_task;
    const char *mpi, *partition, *time_limit;
    bool is_for_sweep;
};

struct allocation {
    const char *job_id;
    long nodes; /* 1, or an even number, of which a compact run takes half */
    long tasks, cores_per_task;
    const char *mpi;   /* the user's choice for srun --mpi, or NULL */
    bool is_for_sweep; /* every run has all nodes, of any number, and no lane */
    char weft[PATH_MAX];
};

/* Returns 0 at once inside a job. Outside, it executes salloc, which runs `weft trial` with the
 * same arguments on whole nodes, and so it returns only on failure. */
int allocation_enter(const struct allocation_request *request, int argc, char **argv,
                     struct errmsg *err);

/* Refuses an allocation that is not whole nodes, or in which the tasks do not fit a lane. */
int allocation_inspect(struct allocation *alloc, const struct allocation_request *request,
                       struct errmsg *err);

#endif
