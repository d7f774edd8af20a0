/* Finds the srun and mpirun commands in a batch script, without running it.
 *
 * This is no shell. It follows assignments and arithmetic on whole numbers, in the order of the
 * text, and calls every other value unknown. It does not see the files that a script calls.
 */
#ifndef WEFT_MODEL_SCHED_SCRIPT_H
#define WEFT_MODEL_SCHED_SCRIPT_H

#include <stdbool.h>

#include "model/sched/script_value.h"

#define SCRIPT_COMMAND_BYTES 2048 /* the rest of a longer command is skipped */

/* A number is 0 if its option is absent, or else it may be SCRIPT_UNKNOWN. */
struct launch {
    int line;
    bool is_srun;
    long nodes;
    long tasks;
    long tasks_per_node;
    long tasks_per_domain; /* such as a socket; mpirun only */
    long cpus_per_task;
    long memory_per_node_mb;
    long gpus;
    long overcommit;   /* the last three are 1 if they are given */
    long one_thread;   /* it uses one thread of each core */
    long places_tasks; /* it names nodes or CPUs, or gives its own layout */
};

struct script {
    const char *rest;
    int lines_read;
    struct script_variables variables; /* the caller sets those of the job first */
    /* A command that was read, and that is not a plain echo, names the job's nodes or their size,
     * or has a launcher and one of the options for those. */
    bool mentions_geometry;
};

/* Reads on to the next launcher. Returns false at the end of the script. */
bool script_next_launch(struct script *script, struct launch *launch);

#endif
