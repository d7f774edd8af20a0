/* The files through which steps and the agent communicate. They are in STATE_DIR/sharing, which
 * only SlurmdUser can enter:
 *
 * steps/JOB.STEP   a step record, locked by the step's slurmstepd for as long as the step runs
 * agent.pid        locked by the agent
 * accounts/JOB     the job's sharing usage, as the agent last wrote it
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
    int dir_fd, steps_fd, usage_fd;
};

/* A stored format, which slurmstepd and the agent both map. Only the lease ever changes. */
struct step_record {
    uint64_t format;
    /* Not 0 while the agent may have the step paused. Once CLOCK_MONOTONIC passes it, slurmstepd
     * assumes that the agent has died, resumes the step and writes 0. */
    _Atomic int64_t lease_ns;
    uint32_t job_id, step_id;
    uid_t uid;
    pid_t stepd_pid;
    int first_core;   /* of the job, in Slurm's numbering; sorting by it orders the lanes */
    int heartbeat_id; /* -1 if there is none */
    bool isolated;
    bool sets_frequency;   /* the job does, so the agent must not */
    double qos_target_pct; /* as the controller granted it; 0 if it did not */
    double partner_min_share;
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE]; /* the job's; empty if they are not known */
};

struct mapped_record {
    struct step_record *record;
    int fd;
    char name[STEP_RECORD_NAME_SIZE];
};

/* Creates any directory that is missing. */
int step_registry_open(struct step_registry *registry, const char *state_dir, struct errmsg *err);
void step_registry_close(struct step_registry *registry);

/* Locks agent.pid until the calling process ends. Waits for the previous agent, which may be
 * finishing a shutter. Sets errno on failure. */
int step_registry_lock_agent(const struct step_registry *registry);
bool step_registry_has_agent(const struct step_registry *registry);

/* The same without an open registry, and creating nothing. Returns 1 or 0, or -1 and sets errno. */
int step_registry_probe_agent(const char *state_dir);

/* Whether any step of the job is registered under `state_dir`. */
bool step_registry_has_job(const char *state_dir, uint32_t job_id);

/* For slurmstepd: registers a copy of `record`, and locks and maps it. */
int step_record_create(const struct step_registry *registry, const struct step_record *record,
                       struct mapped_record *mapped, struct errmsg *err);
/* For the agent: maps a registered record. */
int step_record_open(const struct step_registry *registry, const char *name,
                     struct mapped_record *mapped, struct errmsg *err);
/* For the agent: whether the step has ended, or its slurmstepd has died. */
bool step_record_is_stale(const struct mapped_record *mapped);
/* Removes the file. The record stays mapped until it is closed. */
void step_record_remove(const struct step_registry *registry, const struct mapped_record *mapped);
void step_record_close(struct mapped_record *mapped);

/* Returns 1, 0 if the job has no usage file, or -1. */
int step_registry_read_usage(const struct step_registry *registry, uint32_t job_id,
                             struct sharing_usage *usage, struct errmsg *err);
int step_registry_write_usage(const struct step_registry *registry, uint32_t job_id,
                              const struct sharing_usage *usage, struct errmsg *err);
void step_registry_remove_usage(const struct step_registry *registry, uint32_t job_id);

#endif
