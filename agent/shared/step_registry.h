/* Where steps and the agent meet: STATE_DIR/sharing, which only SlurmdUser can enter.
 *
 * steps/JOB.STEP   a badge, which the step's slurmstepd keeps locked while the step lives
 * agent.pid        which the agent keeps locked
 * accounts/JOB     the job's account, as the agent last wrote it
 *
 * All state is here, so the agent and slurmd can restart at any time.
 */
#ifndef WEFT_AGENT_SHARED_STEP_REGISTRY_H
#define WEFT_AGENT_SHARED_STEP_REGISTRY_H

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/comment/sharing_usage.h"
#include "common/util/cpu_limit.h"

#define STEP_RECORD_NAME_SIZE 24

struct step_registry {
    char path[PATH_MAX];
    int dir_fd, steps_fd, accounts_fd;
};

/* Both sides map it. Only the lease ever changes. */
struct step_record {
    uint64_t format;
    /* Not 0 while the agent may have the step paused. Once now_ns() passes it, slurmstepd takes
     * the agent for dead, releases the step and writes 0. */
    _Atomic int64_t lease_ns;
    uint32_t job_id, step_id;
    uid_t uid;
    pid_t stepd_pid;  /* slurmstepd */
    int first_core;   /* of the job, as Slurm counts; so it orders the lanes */
    int heartbeat_id; /* -1 if there is none */
    bool isolated;
    bool sets_frequency; /* the job does, so the agent must not */
    double promise_pct;  /* as the controller granted it; 0 if it did not */
    double partner_min_share;
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE]; /* the job's; empty if they are not known */
};

struct mapped_record {
    struct step_record *record;
    int fd;
    char name[STEP_RECORD_NAME_SIZE];
};

/* Makes what is missing. */
int step_registry_open(struct step_registry *registry, const char *state_dir, struct errmsg *err);
void step_registry_close(struct step_registry *registry);

/* For the agent, until it ends. Waits for the one before it, which may be finishing a shutter.
 * Sets errno on failure. */
int step_registry_lock_agent(const struct step_registry *registry);
bool step_registry_has_agent(const struct step_registry *registry);

/* For slurmstepd: puts a copy of `badge` on the desk. */
int step_record_file(const struct step_registry *registry, const struct step_record *record,
                     struct mapped_record *held, struct errmsg *err);
/* For the agent. */
int step_record_open(const struct step_registry *registry, const char *name,
                     struct mapped_record *held, struct errmsg *err);
/* For the agent: whether the step has ended, or its slurmstepd has died. */
bool step_record_is_abandoned(const struct mapped_record *held);
/* Takes it off the desk. */
void step_record_withdraw(const struct step_registry *registry, const struct mapped_record *held);
void step_record_close(struct mapped_record *held);

/* Whether the job has a step on the desk in `state_dir`. */
bool step_registry_knows_job(const char *state_dir, uint32_t job_id);

/* Returns 1, 0 if the job has no account, or -1. */
int step_registry_read_usage(const struct step_registry *registry, uint32_t job_id,
                             struct sharing_usage *usage, struct errmsg *err);
int step_registry_write_usage(const struct step_registry *registry, uint32_t job_id,
                              const struct sharing_usage *usage, struct errmsg *err);
void step_registry_remove_usage(const struct step_registry *registry, uint32_t job_id);

#endif
