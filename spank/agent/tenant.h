/* One striped job, as the agent sees it: its steps on this node, its progress and its account. */
#ifndef WEFT_SPANK_AGENT_TENANT_H
#define WEFT_SPANK_AGENT_TENANT_H

#include "model/slowdown.h"
#include "node/heartbeat.h"
#include "node/sampler.h"
#include "spank/agent/agent.h"

/* So many samples are estimated together, and then pooled with those before. */
#define TENANT_BATCH 256

struct tenant {
    uint32_t job_id;
    struct heartbeat_news news; /* holds the account */
    struct tenant_step *steps;

    /* The rest is for tenant.c alone. */
    struct slowdown earlier;
    struct shutter_sample batch[TENANT_BATCH];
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
struct tenant *tenant_create(const struct agent *agent, uint32_t job_id);
void tenant_destroy(struct tenant *tenant);

bool tenant_holds(const struct tenant *tenant, const char *badge_name);
/* Takes the badge over. */
void tenant_admit(struct tenant *tenant, struct held_badge *held);
void tenant_drop_ended_steps(struct tenant *tenant, const struct desk *desk);

/* The badge that speaks for the job: one with a promise, if any has. NULL if it has no step. */
const struct badge *tenant_badge(const struct tenant *tenant);
bool tenant_sets_frequency(const struct tenant *tenant);

/* Looks for new processes, if that is due. Not while the job is paused. */
void tenant_refresh(struct tenant *tenant, enum progress_basis basis);
/* False if it is suspended, or has no process. */
bool tenant_is_running(const struct tenant *tenant);

/* Pauses the job until tenant_release(), which must come by about `until_ns`. Call it again to
 * put that off. */
void tenant_pause(struct tenant *tenant, int64_t until_ns);
void tenant_release(struct tenant *tenant);

bool tenant_shows_progress(const struct tenant *tenant);
/* Readings are valid while the meter is on. */
void tenant_meter(struct tenant *tenant, enum meter_mode mode);
struct reading tenant_read(struct tenant *tenant);
/* The progress from one reading to another, or NAN if that is not known. */
double reading_progress(const struct reading *from, const struct reading *to);

void tenant_add_sample(struct tenant *tenant, const struct shutter_sample *sample);
/* Prices the account, and shows it to the job's slurmstepd and ranks. */
void tenant_publish(struct tenant *tenant, const struct agent *agent);

#endif
