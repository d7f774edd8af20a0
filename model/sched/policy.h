/* The administrator's policy: the weft_* keys of SchedulerParameters in slurm.conf. */
#ifndef WEFT_MODEL_SCHED_POLICY_H
#define WEFT_MODEL_SCHED_POLICY_H

#include <stdbool.h>

#include "common/comment/job_state.h"
#include "common/util/error.h"
#include "model/sched/pairing.h"

#define POLICY_LIST_BYTES 1024

/* Names with ':' between them, or "ALL". */
struct name_list {
    char text[POLICY_LIST_BYTES];
};

struct policy {
    struct name_list partitions;         /* that allow striping */
    struct name_list default_partitions; /* that stripe unless the job declines */
    struct name_list protect_partitions; /* whose jobs may ask for --protect */
    struct name_list protect_qos;        /* likewise */
    double min_share_pct;                /* of its time, that a protected job's partner keeps */
    bool advise;                         /* log the choices, and do not impose them */
    struct pairing_policy pairing;
};

/* Reads comma-separated parameters, which may be NULL, and passes over Slurm's own. On a mistake
 * it returns -1 and names the first; *policy then holds all that could be read. */
int policy_parse(const char *parameters, struct policy *policy, struct errmsg *err);

/* `name` may be NULL, which only "ALL" has. */
bool name_list_has(const struct name_list *list, const char *name);

/* Whether a job may have what it asks for in this partition. `qos` may be NULL. */
int policy_admit(const struct policy *policy, const struct job_state *state, const char *partition,
                 const char *qos, struct errmsg *err);

#endif
