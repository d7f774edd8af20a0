/* Works out the shape that a new job has on lanes, without changing the job. */
#ifndef WEFT_MODEL_SUBMIT_SUBMISSION_H
#define WEFT_MODEL_SUBMIT_SUBMISSION_H

#include "model/sched/script_check.h"
#include "model/submit/feasibility.h"
#include "model/submit/filtered.h"

struct submission {
    const struct site *site;
    struct job_request job;
    struct filtered filtered;
    struct job_options options;

    /* Set by submission_fit(). The caller frees the inventory's kinds, even after a failure. */
    struct job_state state;
    struct shape written, shape;
    struct inventory inventory;
    struct script_verdict script;
};

/* Returns -1, with the cause and the fix, if the job would differ on lanes or could never start
 * there. */
int submission_fit(struct submission *submission, const struct policy *policy,
                   enum job_layout layout, struct errmsg *err);

/* What a job must request besides its shape; 0 where nothing is to change. */
struct placement_request {
    bool divides_gpus; /* Slurm might otherwise put nearly all of its --gpus on one node */
    long node_cpus;    /* keeps a spread job off nodes whose half does not hold its tasks */
    /* Stock cons_tres would otherwise fill the first socket of the first nodes. */
    long most_tasks_per_node, most_tasks_per_socket;
    long most_nodes;
    char slots[96]; /* for SLOTS_VARIABLE, if Slurm would give mpirun too many */
};

/* The same for a job that asked for a lane. On success, `message` says what the job has become. */
int submission_admit(struct submission *submission, const struct policy *policy,
                     enum job_layout layout, struct placement_request *placement,
                     struct errmsg *message);

/* What the admitted job was written for, if it gets the fewest nodes of its shape. */
struct written_job submission_written_job(const struct submission *submission);

/* Whether the job would leave no memory for a partner. */
bool submission_takes_all_memory(const struct submission *submission);

#endif
