/* Whether a batch script does the same on lanes as on the nodes that it was written for. */
#ifndef WEFT_MODEL_SCHED_SCRIPT_CHECK_H
#define WEFT_MODEL_SCHED_SCRIPT_CHECK_H

#include "model/sched/step_shape.h"

/* The controller reads scripts under its locks, so it does not read a longer one. */
#define SCRIPT_MAX_BYTES 65536

struct script_job {
    const char *script;
    struct shape written, shape; /* as requested, and on lanes */
    struct written_job written_job;
    struct job_lanes lanes;
    bool spread;
    bool per_node_wins; /* as in struct step_request */
};

struct script_verdict {
    /* Nothing in it suggests that it depends on the number or the size of its nodes. */
    bool is_plain;
    long memory_per_node_mb; /* on lanes, for the step that needs most; or 0 */
};

/* Returns -1, with the line, the cause and the fix, if a step certainly differs on lanes. */
int script_check(const struct script_job *job, struct script_verdict *verdict, struct errmsg *err);

/* Whether a launcher may start more tasks, by numbers of its own, than such nodes have CPUs. */
bool script_counts_tasks(const char *script, long nodes, long cpus_per_node);

#endif
