/* The srun commands of a trial: started in the background, timed, and always cleaned up. */
#ifndef WEFT_CLI_CMD_TRIAL_STEP_H
#define WEFT_CLI_CMD_TRIAL_STEP_H

#include <stdbool.h>
#include <sys/types.h>

#include "cli/cmd/trial/allocation.h"

enum step_kind {
    STEP_COMPACT,
    STEP_MEASURED, /* compact, with --slack */
    STEP_HALVED,   /* half of the tasks, on a lane of the compact nodes */
    STEP_LANE_0,
    STEP_LANE_1,
    STEP_ALL_NODES, /* of a sweep: no lane, and no more nodes than tasks */
    STEP_EACH_NODE, /* one task on each node, on lane 0 */
    STEP_EACH_COMPACT_NODE
};

struct step {
    pid_t pid; /* 0 unless it is running */
    double started_s, seconds;
    int status; /* as waitpid() gives it */
};

/* After this call, an interrupt only makes step_wait() fail. */
void step_catch_signals(void);

/* `mpi` is for srun --mpi, or NULL. `streams` become srun's standard input, output and error; -1
 * means /dev/null. */
int step_start(struct step *step, const struct allocation *alloc, enum step_kind kind,
               const char *mpi, const char *const command[], const int streams[3],
               struct errmsg *err);

/* Waits for one of the steps that are running. Returns its index, `count` if `timeout_s` passed
 * first, or -1 if the trial was interrupted. */
int step_wait(struct step *steps, int count, double timeout_s, struct errmsg *err);

/* Ends the step if it is running, and waits until it is gone. */
void step_stop(struct step *step);

#endif
