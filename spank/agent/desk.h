/* Where steps and the agent meet: STATE_DIR/sharing, which only SlurmdUser can enter.
 *
 * steps/JOB.STEP   a badge, which the step's slurmstepd keeps locked while the step lives
 * agent.pid        which the agent keeps locked
 * accounts/JOB     the job's account, as the agent last wrote it
 *
 * All state is here, so the agent and slurmd can restart at any time.
 */
#ifndef WEFT_SPANK_AGENT_DESK_H
#define WEFT_SPANK_AGENT_DESK_H

#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "model/account.h"

#define BADGE_MAX_CPUS 8192
#define BADGE_NAME_SIZE 24

struct desk {
    char path[PATH_MAX];
    int dir_fd, steps_fd, accounts_fd;
};

/* Both sides map it. Only the lease ever changes. */
struct badge {
    uint64_t format;
    /* Not 0 while the agent may have the step paused. Once now_ns() passes it, slurmstepd takes
     * the agent for dead, releases the step and writes 0. */
    _Atomic int64_t lease_ns;
    uint32_t job_id, step_id;
    uid_t uid;
    pid_t keeper;     /* slurmstepd */
    int first_core;   /* of the job, as Slurm counts; so it orders the lanes */
    int heartbeat_id; /* -1 if there is none */
    bool isolated;
    bool sets_frequency; /* the job does, so the agent must not */
    double promise_pct;  /* as the controller granted it; 0 if it did not */
    double partner_min_share;
    cpu_set_t cpus[BADGE_MAX_CPUS / CPU_SETSIZE]; /* the job's; empty if they are not known */
};

struct held_badge {
    struct badge *badge;
    int fd;
    char name[BADGE_NAME_SIZE];
};

/* Makes what is missing. */
int desk_open(struct desk *desk, const char *state_dir, struct error *err);
void desk_close(struct desk *desk);

/* For the agent, until it ends. Waits for the one before it, which may be finishing a shutter.
 * Sets errno on failure. */
int desk_take_seat(const struct desk *desk);
bool desk_has_agent(const struct desk *desk);

/* For slurmstepd: puts a copy of `badge` on the desk. */
int badge_file(const struct desk *desk, const struct badge *badge, struct held_badge *held,
               struct error *err);
/* For the agent. */
int badge_open(const struct desk *desk, const char *name, struct held_badge *held,
               struct error *err);
/* For the agent: whether the step has ended, or its slurmstepd has died. */
bool badge_is_abandoned(const struct held_badge *held);
/* Takes it off the desk. */
void badge_withdraw(const struct desk *desk, const struct held_badge *held);
void badge_close(struct held_badge *held);

/* Whether the job has a step on the desk in `state_dir`. */
bool desk_knows_job(const char *state_dir, uint32_t job_id);

/* Returns 1, 0 if the job has no account, or -1. */
int desk_read_account(const struct desk *desk, uint32_t job_id, struct account *account,
                      struct error *err);
int desk_write_account(const struct desk *desk, uint32_t job_id, const struct account *account,
                       struct error *err);
void desk_remove_account(const struct desk *desk, uint32_t job_id);

#endif
