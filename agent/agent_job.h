/* One striped job as the agent sees it: its steps on this node, its progress and its usage. */
#ifndef WEFT_AGENT_AGENT_JOB_H
#define WEFT_AGENT_AGENT_JOB_H

#include "agent/agent.h"
#include "model/interference/slowdown.h"
#include "node/ipc/heartbeat.h"
#include "node/proc/sampler.h"

/* The slowdown is estimated from batches of this many shutters, and the estimates are pooled. */
#define AGENT_JOB_BATCH 256

struct agent_job {
    uint32_t job_id;
    struct heartbeat_status status; /* includes the usage */
    struct agent_job_step *steps;

    /* Private to agent_job.c. */
    struct slowdown earlier_batches;
    struct shutter_sample batch[AGENT_JOB_BATCH];
    size_t batch_count;
    struct sampler *sampler;
    int64_t changed_ns, scanned_ns, mapped_ns;
};

/* The job's cumulative progress at one moment. */
struct progress_reading {
    int64_t at_ns;
    uint64_t count;
    uint64_t gaps;
    uint64_t done, total; /* the job's own units of work, if it reports any */
    double allowed_loss;  /* by its deadline, if it has one; or else 0 */
};

/* Continues from the job's usage file, if it has one. NULL if memory runs out. */
struct agent_job *agent_job_create(const struct step_registry *registry, uint32_t job_id);
void agent_job_destroy(struct agent_job *job);

bool agent_job_has_step(const struct agent_job *job, const char *record_name);
/* Takes ownership of the record. */
void agent_job_add_step(struct agent_job *job, struct mapped_record *mapped);
void agent_job_drop_ended_steps(struct agent_job *job, const struct step_registry *registry);

/* The record of one step, preferably one with a protection target. NULL if the job has no step. */
const struct step_record *agent_job_record(const struct agent_job *job);
/* NULL past the last step. */
const struct step_record *agent_job_step_record(const struct agent_job *job, size_t index);
bool agent_job_sets_frequency(const struct agent_job *job);

/* Scans for new processes, if a scan is due. The job must not be paused. */
void agent_job_refresh(struct agent_job *job, enum progress_basis basis);
/* False if the job is suspended, or has no process. */
bool agent_job_is_running(const struct agent_job *job);

/* Pauses the job until agent_job_resume(), which must be called by about `until_ns`. Call this
 * again to extend the pause. */
void agent_job_pause(struct agent_job *job, int64_t until_ns);
void agent_job_resume(struct agent_job *job);

/* Whether the job has a sampler, or has sent a heartbeat. */
bool agent_job_is_measurable(const struct agent_job *job);
/* Readings are valid only while sampling is on. */
void agent_job_set_sampling(struct agent_job *job, enum sampler_mode mode);
struct progress_reading agent_job_read(struct agent_job *job);
/* NAN if it is not known. */
double progress_between(const struct progress_reading *from, const struct progress_reading *to);

void agent_job_add_sample(struct agent_job *job, const struct shutter_sample *sample);
/* Makes the usage available to the job's ranks alone, which costs no system call. */
void agent_job_tell_ranks(const struct agent_job *job);
/* Computes the charge, and makes the usage available to the job's slurmstepd and ranks. */
void agent_job_publish(struct agent_job *job, const struct agent *agent);

#endif
