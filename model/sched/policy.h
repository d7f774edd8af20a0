/* The administrator's policy: the weft_* keys of SchedulerParameters in slurm.conf. */
#ifndef WEFT_MODEL_SCHED_POLICY_H
#define WEFT_MODEL_SCHED_POLICY_H

#include <stdbool.h>

#include "common/comment/job_state.h"
#include "common/util/error.h"
#include "model/sched/pairing.h"

#define POLICY_LIST_BYTES 1024

/* A job on one node may share memory or local files between its processes, so weft_default stripes
 * only jobs of this many nodes or more. */
#define POLICY_DEFAULT_MIN_NODES 2

/* Names with ':' between them, or "ALL". */
struct name_list {
    char text[POLICY_LIST_BYTES];
};

struct policy {
    struct name_list partitions;         /* that allow striping */
    struct name_list default_partitions; /* that stripe unless the job opts out */
    struct name_list protect_partitions; /* whose jobs may ask for --protect */
    struct name_list protect_qos;        /* likewise, by QOS */
    double min_share_pct; /* the least share of its time that a protected job's partner keeps */
    double grace_pct;     /* the most extra time, as a share of the time with a partner */
    bool off;             /* every job that has not started is a plain one */
    bool advise;          /* log the decisions without applying them */
    struct pairing_policy pairing;
};

/* Parses comma-separated parameters, which may be NULL, ignoring Slurm's own. If any is invalid,
 * returns -1 with the first error; *policy then holds all the valid ones. */
int policy_parse(const char *parameters, struct policy *policy, struct errmsg *err);

/* A NULL `name` matches only "ALL". */
bool name_list_has(const struct name_list *list, const char *name);

/* Returns -1 if the policy forbids what the job asks for in this partition. `qos` may be NULL. */
int policy_admit(const struct policy *policy, const struct job_state *state, const char *partition,
                 const char *qos, struct errmsg *err);

#endif
