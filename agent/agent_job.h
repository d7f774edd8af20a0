/* One striped job, as the agent sees it: its steps on this node, its progress and its account. */
#ifndef WEFT_AGENT_AGENT_JOB_H
#define WEFT_AGENT_AGENT_JOB_H

#include "agent/agent.h"
#include "model/interference/slowdown.h"
#include "node/ipc/heartbeat.h"
#include "node/proc/sampler.h"

/* So many samples are estimated together, and then pooled with those before. */
#define AGENT_JOB_BATCH 256

struct agent_job {
    uint32_t job_id;
    struct heartbeat_status status; /* holds the account */
    struct agent_job_step *steps;

    /* The rest is for tenant.c alone. */
    struct slowdown earlier;
    struct shutter_sample batch[AGENT_JOB_BATCH];
    size_t batch_count;
    struct sampler *sampler;
    int64_t changed_ns, scanned_ns, mapped_ns;
};

/* The job's progress up to one moment. */
struct reading {
    int64_t at_ns;
    uint64_t count;
    uint64_t gaps;
    uint64_t done, total; /* its own units of work, if it gives any */
};

/* Takes up the account that is on the desk, if there is one. NULL for want of memory. */
struct agent_job *agent_job_create(const struct agent *agent, uint32_t job_id);
void agent_job_destroy(struct agent_job *job);

bool agent_job_holds(const struct agent_job *job, const char *step_record_name);
/* Takes the badge over. */
void agent_job_admit(struct agent_job *job, struct mapped_record *held);
void agent_job_drop_ended_steps(struct agent_job *job, const struct step_registry *registry);

/* The badge that speaks for the job: one with a promise, if any has. NULL if it has no step. */
const struct step_record *agent_job_record(const struct agent_job *job);
bool agent_job_sets_frequency(const struct agent_job *job);

/* Looks for new processes, if that is due. Not while the job is paused. */
void agent_job_refresh(struct agent_job *job, enum progress_basis basis);
/* False if it is suspended, or has no process. */
bool agent_job_is_running(const struct agent_job *job);

/* Pauses the job until agent_job_release(), which must come by about `until_ns`. Call it again to
 * put that off. */
void agent_job_pause(struct agent_job *job, int64_t until_ns);
void agent_job_release(struct agent_job *job);

bool agent_job_shows_progress(const struct agent_job *job);
/* Readings are valid while the meter is on. */
void agent_job_meter(struct agent_job *job, enum meter_mode mode);
struct reading agent_job_read(struct agent_job *job);
/* The progress from one reading to another, or NAN if that is not known. */
double reading_progress(const struct reading *from, const struct reading *to);

void agent_job_add_sample(struct agent_job *job, const struct shutter_sample *sample);
/* Prices the account, and shows it to the job's slurmstepd and ranks. */
void agent_job_publish(struct agent_job *job, const struct agent *agent);

#endif
