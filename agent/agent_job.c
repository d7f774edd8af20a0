#include "agent/agent_job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/log.h"
#include "common/util/array.h"
#include "common/util/clock.h"
#include "model/interference/price.h"
#include "node/proc/pause.h"

/* How long a pause may overrun before slurmstepd ends it. */
#define LEASE_MARGIN_NS (500 * MS_NS)
#define MAX_SCAN_INTERVAL_NS (2 * SECOND_NS)
#define MAX_MAP_INTERVAL_NS (60 * SECOND_NS)

struct agent_job_step {
    struct agent_job_step *next;
    struct mapped_record mapped;
    struct heartbeat_page *heartbeat;
    struct process_list list;
    struct pause *pause;
    bool paused;
};

struct agent_job *agent_job_create(const struct step_registry *registry, uint32_t job_id)
{
    struct agent_job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->job_id = job_id;
    struct errmsg err;
    if (step_registry_read_usage(registry, job_id, &job->status.usage, &err) < 0)
        agent_log("%s", err.text);
    job->earlier_batches = job->status.usage.slowdown;
    return job;
}

static void step_destroy(struct agent_job_step *step)
{
    pause_destroy(step->pause);
    process_list_clear(&step->list);
    heartbeat_detach(step->heartbeat);
    step_record_close(&step->mapped);
    free(step);
}

void agent_job_destroy(struct agent_job *job)
{
    if (!job)
        return;
    for (struct agent_job_step *step; (step = job->steps);) {
        job->steps = step->next;
        step_destroy(step);
    }
    sampler_destroy(job->sampler);
    free(job);
}

bool agent_job_has_step(const struct agent_job *job, const char *record_name)
{
    for (const struct agent_job_step *step = job->steps; step; step = step->next)
        if (strcmp(step->mapped.name, record_name) == 0)
            return true;
    return false;
}

void agent_job_add_step(struct agent_job *job, struct mapped_record *mapped)
{
    struct agent_job_step *step = calloc(1, sizeof *step);
    if (!step) {
        step_record_close(mapped);
        return;
    }
    step->mapped = *mapped;
    step->heartbeat = heartbeat_attach(mapped->record->heartbeat_id, mapped->record->stepd_pid);
    step->next = job->steps;
    job->steps = step;
    job->changed_ns = clock_monotonic_ns();
}

void agent_job_drop_ended_steps(struct agent_job *job, const struct step_registry *registry)
{
    for (struct agent_job_step **link = &job->steps, *step; (step = *link);) {
        if (step_record_is_stale(&step->mapped)) {
            *link = step->next;
            step_record_remove(registry, &step->mapped);
            step_destroy(step);
        } else {
            link = &step->next;
        }
    }
    if (!job->steps) {
        sampler_destroy(job->sampler);
        job->sampler = NULL;
    }
}

const struct step_record *agent_job_record(const struct agent_job *job)
{
    const struct step_record *record = NULL;
    for (const struct agent_job_step *step = job->steps; step; step = step->next)
        if (!record || step->mapped.record->qos_target_pct > 0)
            record = step->mapped.record;
    return record;
}

const struct step_record *agent_job_step_record(const struct agent_job *job, size_t index)
{
    const struct agent_job_step *step = job->steps;
    while (step && index-- > 0)
        step = step->next;
    return step ? step->mapped.record : NULL;
}

bool agent_job_sets_frequency(const struct agent_job *job)
{
    for (const struct agent_job_step *step = job->steps; step; step = step->next)
        if (step->mapped.record->sets_frequency)
            return true;
    return false;
}

/* Returns whether the step's processes have changed. */
static bool scan_step(struct agent_job_step *step)
{
    const struct step_record *record = step->mapped.record;
    struct process_list old = step->list;
    struct errmsg err;
    step->list = (struct process_list){0};
    pause_destroy(step->pause);
    step->pause = NULL;
    if (process_list_scan(&step->list, record->stepd_pid, record->uid, &err) < 0 ||
        !(step->pause = pause_create(record->stepd_pid, &step->list, &err)))
        agent_log("step %s is not monitored: %s", step->mapped.name, err.text);

    bool changed = old.count != step->list.count;
    for (size_t i = 0; !changed && i < old.count; i++)
        changed = old.processes[i].pid != step->list.processes[i].pid;
    process_list_clear(&old);
    return changed;
}

static struct sampler *create_sampler(const struct step_record *record, enum progress_basis basis,
                                      struct errmsg *err)
{
    cpu_set_t set[ARRAY_LENGTH(record->cpus)];
    memcpy(set, record->cpus, sizeof set);
    if (CPU_COUNT_S(sizeof set, set) == 0)
        sched_getaffinity(record->stepd_pid, sizeof set, set);
    return sampler_create(basis == PROGRESS_CPU_TIME ? SAMPLER_CPU_TIME : SAMPLER_INSTRUCTIONS, set,
                          sizeof set, err);
}

static int map_code(struct agent_job *job, enum progress_basis basis, struct errmsg *err)
{
    if (!job->sampler && !(job->sampler = create_sampler(agent_job_record(job), basis, err)))
        return -1;
    sampler_clear_processes(job->sampler);
    for (const struct agent_job_step *step = job->steps; step; step = step->next)
        if (sampler_add_processes(job->sampler, &step->list, err) < 0)
            return -1;
    return 0;
}

/* Processes start and load libraries mostly at the beginning, so the interval doubles for as long
 * as nothing changes. */
static bool is_due(const struct agent_job *job, int64_t last_ns, int64_t max_interval_ns)
{
    return clock_monotonic_ns() - last_ns >= MIN(last_ns - job->changed_ns, max_interval_ns);
}

void agent_job_refresh(struct agent_job *job, enum progress_basis basis)
{
    if (!job->steps || !is_due(job, job->scanned_ns, MAX_SCAN_INTERVAL_NS))
        return;
    for (struct agent_job_step *step = job->steps; step; step = step->next)
        if (scan_step(step))
            job->changed_ns = clock_monotonic_ns();
    job->scanned_ns = clock_monotonic_ns();

    job->status.usage.basis = basis;
    if (basis == PROGRESS_HEARTBEAT || !is_due(job, job->mapped_ns, MAX_MAP_INTERVAL_NS))
        return;
    struct errmsg err;
    if (map_code(job, basis, &err) < 0)
        agent_log("sampling of job %u failed: %s", job->job_id, err.text);
    job->mapped_ns = clock_monotonic_ns();
}

bool agent_job_is_running(const struct agent_job *job)
{
    for (const struct agent_job_step *step = job->steps; step; step = step->next)
        if (step->pause && pause_step_is_running(step->pause))
            return true;
    return false;
}

void agent_job_pause(struct agent_job *job, int64_t until_ns)
{
    for (struct agent_job_step *step = job->steps; step; step = step->next) {
        _Atomic int64_t *lease_ns = &step->mapped.record->lease_ns;
        int64_t old_lease_ns = *lease_ns;
        /* A lease that we did not take is a dead agent's; slurmstepd will end that pause. */
        step->paused =
            step->pause && pause_step_is_running(step->pause) &&
            (old_lease_ns == 0 || step->paused) &&
            atomic_compare_exchange_strong(lease_ns, &old_lease_ns, until_ns + LEASE_MARGIN_NS);
        if (!step->paused || old_lease_ns != 0)
            continue;
        pause_begin(step->pause);
        /* Renew the lease, in case the agent was delayed for so long that it expired. */
        *lease_ns = until_ns + LEASE_MARGIN_NS;
    }
}

void agent_job_resume(struct agent_job *job)
{
    for (struct agent_job_step *step = job->steps; step; step = step->next) {
        if (step->paused && step->mapped.record->lease_ns != 0) {
            pause_end(step->pause);
            step->mapped.record->lease_ns = 0;
        }
        step->paused = false;
    }
}

static struct heartbeat_slot sum_heartbeats(const struct agent_job *job)
{
    struct heartbeat_slot sum = {0};
    for (const struct agent_job_step *step = job->steps; step; step = step->next)
        if (step->heartbeat)
            heartbeat_add(step->heartbeat, &sum);
    return sum;
}

bool agent_job_is_measurable(const struct agent_job *job)
{
    return job->sampler ||
           (job->status.usage.basis == PROGRESS_HEARTBEAT && sum_heartbeats(job).beats > 0);
}

void agent_job_set_sampling(struct agent_job *job, enum sampler_mode mode)
{
    if (job->sampler)
        sampler_set_mode(job->sampler, mode);
}

struct progress_reading agent_job_read(struct agent_job *job)
{
    struct heartbeat_slot sum = sum_heartbeats(job);
    struct progress_reading reading = {
        clock_monotonic_ns(),
        sum.beats,
        0,
        sum.done,
        sum.total,
        sum.allowed_loss ? (double)MIN(sum.allowed_loss - 1, 1000) / 1000 : 0};
    if (job->sampler) {
        struct sampler_count count = sampler_read(job->sampler);
        reading.count = count.samples;
        reading.gaps = count.gaps;
    }
    return reading;
}

double progress_between(const struct progress_reading *from, const struct progress_reading *to)
{
    return to->gaps == from->gaps && to->count >= from->count ? (double)(to->count - from->count)
                                                              : NAN;
}

void agent_job_add_sample(struct agent_job *job, const struct shutter_sample *sample)
{
    job->batch[job->batch_count++] = *sample;
    struct slowdown latest = {0};
    struct errmsg err;
    if (slowdown_estimate(job->batch, job->batch_count, &latest, &err) < 0)
        agent_log("job %u: %s", job->job_id, err.text);
    job->status.usage.slowdown = slowdown_pool(&job->earlier_batches, &latest);
    if (job->batch_count == AGENT_JOB_BATCH) {
        job->earlier_batches = job->status.usage.slowdown;
        job->batch_count = 0;
    }
}

void agent_job_tell_ranks(const struct agent_job *job)
{
    for (const struct agent_job_step *step = job->steps; step; step = step->next)
        if (step->heartbeat)
            step->heartbeat->status = job->status;
}

void agent_job_publish(struct agent_job *job, const struct agent *agent)
{
    struct sharing_usage *usage = &job->status.usage;
    usage->charge = price_charge(usage, node_config_discount_cap_pct(&agent->config, usage->basis));
    job->status.speed = sharing_usage_speed(usage);
    agent_job_tell_ranks(job);
    struct errmsg err;
    if (step_registry_write_usage(&agent->registry, job->job_id, usage, &err) < 0)
        agent_log("%s", err.text);
}
