#include "spank/agent/tenant.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/array.h"
#include "model/price.h"
#include "node/pause.h"
#include "spank/agent/clock.h"

/* How late a release may be before slurmstepd steps in. */
#define LEASE_GRACE_NS (500 * MS_NS)
#define LONGEST_SCAN_GAP_NS (2 * SECOND_NS)
#define LONGEST_MAP_GAP_NS (60 * SECOND_NS)

struct tenant_step {
    struct tenant_step *next;
    struct held_badge held;
    struct heartbeat_page *heartbeat;
    struct process_list list;
    struct pause *pause;
    bool paused;
};

struct tenant *tenant_create(const struct agent *agent, uint32_t job_id)
{
    struct tenant *tenant = calloc(1, sizeof *tenant);
    if (!tenant)
        return NULL;
    tenant->job_id = job_id;
    struct error err;
    if (desk_read_account(&agent->desk, job_id, &tenant->news.account, &err) < 0)
        agent_log("%s", err.text);
    tenant->earlier = tenant->news.account.slowdown;
    return tenant;
}

static void step_destroy(struct tenant_step *step)
{
    pause_destroy(step->pause);
    process_list_clear(&step->list);
    heartbeat_detach(step->heartbeat);
    badge_close(&step->held);
    free(step);
}

void tenant_destroy(struct tenant *tenant)
{
    for (struct tenant_step *step; tenant && (step = tenant->steps);) {
        tenant->steps = step->next;
        step_destroy(step);
    }
    if (tenant)
        sampler_destroy(tenant->sampler);
    free(tenant);
}

bool tenant_holds(const struct tenant *tenant, const char *badge_name)
{
    for (const struct tenant_step *step = tenant->steps; step; step = step->next)
        if (strcmp(step->held.name, badge_name) == 0)
            return true;
    return false;
}

void tenant_admit(struct tenant *tenant, struct held_badge *held)
{
    struct tenant_step *step = calloc(1, sizeof *step);
    if (!step) {
        badge_close(held);
        return;
    }
    step->held = *held;
    step->heartbeat = heartbeat_attach(held->badge->heartbeat_id, held->badge->keeper);
    step->next = tenant->steps;
    tenant->steps = step;
    tenant->changed_ns = now_ns();
}

void tenant_drop_ended_steps(struct tenant *tenant, const struct desk *desk)
{
    for (struct tenant_step **link = &tenant->steps, *step; (step = *link);) {
        if (badge_is_abandoned(&step->held)) {
            *link = step->next;
            badge_withdraw(desk, &step->held);
            step_destroy(step);
        } else {
            link = &step->next;
        }
    }
    if (!tenant->steps) {
        sampler_destroy(tenant->sampler);
        tenant->sampler = NULL;
    }
}

const struct badge *tenant_badge(const struct tenant *tenant)
{
    const struct badge *badge = NULL;
    for (const struct tenant_step *step = tenant->steps; step; step = step->next)
        if (!badge || step->held.badge->promise_pct > 0)
            badge = step->held.badge;
    return badge;
}

bool tenant_sets_frequency(const struct tenant *tenant)
{
    for (const struct tenant_step *step = tenant->steps; step; step = step->next)
        if (step->held.badge->sets_frequency)
            return true;
    return false;
}

/* Returns whether the step's processes have changed. */
static bool scan_step(struct tenant_step *step)
{
    const struct badge *badge = step->held.badge;
    struct process_list old = step->list;
    struct error err;
    step->list = (struct process_list){0};
    pause_destroy(step->pause);
    step->pause = NULL;
    if (process_list_scan(&step->list, badge->keeper, badge->uid, &err) < 0 ||
        !(step->pause = pause_create(badge->keeper, &step->list, &err)))
        agent_log("step %s: %s", step->held.name, err.text);

    bool changed = old.count != step->list.count;
    for (size_t i = 0; !changed && i < old.count; i++)
        changed = old.processes[i].pid != step->list.processes[i].pid;
    process_list_clear(&old);
    return changed;
}

static struct sampler *create_sampler(const struct badge *badge, enum progress_basis basis,
                                      struct error *err)
{
    cpu_set_t set[ARRAY_LENGTH(badge->cpus)];
    memcpy(set, badge->cpus, sizeof set);
    if (CPU_COUNT_S(sizeof set, set) == 0)
        sched_getaffinity(badge->keeper, sizeof set, set);
    int cpus[BADGE_MAX_CPUS];
    size_t count = 0;
    for (int cpu = 0; cpu < BADGE_MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof set, set))
            cpus[count++] = cpu;
    return sampler_create(basis == PROGRESS_CPU_TIME ? SAMPLER_CPU_TIME : SAMPLER_INSTRUCTIONS,
                          cpus, count, err);
}

static int map_code(struct tenant *tenant, enum progress_basis basis, struct error *err)
{
    if (!tenant->sampler && !(tenant->sampler = create_sampler(tenant_badge(tenant), basis, err)))
        return -1;
    sampler_forget(tenant->sampler);
    for (const struct tenant_step *step = tenant->steps; step; step = step->next)
        if (sampler_watch(tenant->sampler, &step->list, err) < 0)
            return -1;
    return 0;
}

/* Processes come and load libraries mostly at the start, so look ever more rarely after a change.
 */
static bool is_due(const struct tenant *tenant, int64_t last_ns, int64_t longest_gap_ns)
{
    return now_ns() - last_ns >= MIN(last_ns - tenant->changed_ns, longest_gap_ns);
}

void tenant_refresh(struct tenant *tenant, enum progress_basis basis)
{
    if (!tenant->steps || !is_due(tenant, tenant->scanned_ns, LONGEST_SCAN_GAP_NS))
        return;
    for (struct tenant_step *step = tenant->steps; step; step = step->next)
        if (scan_step(step))
            tenant->changed_ns = now_ns();
    tenant->scanned_ns = now_ns();

    tenant->news.account.basis = basis;
    if (basis == PROGRESS_HEARTBEAT || !is_due(tenant, tenant->mapped_ns, LONGEST_MAP_GAP_NS))
        return;
    struct error err;
    if (map_code(tenant, basis, &err) < 0)
        agent_log("job %u: %s", tenant->job_id, err.text);
    tenant->mapped_ns = now_ns();
}

bool tenant_is_running(const struct tenant *tenant)
{
    for (const struct tenant_step *step = tenant->steps; step; step = step->next)
        if (step->pause && pause_step_is_running(step->pause))
            return true;
    return false;
}

void tenant_pause(struct tenant *tenant, int64_t until_ns)
{
    for (struct tenant_step *step = tenant->steps; step; step = step->next) {
        _Atomic int64_t *lease_ns = &step->held.badge->lease_ns;
        int64_t held_ns = *lease_ns;
        /* A lease that is not ours is a dead agent's, and slurmstepd has yet to end that pause. */
        step->paused =
            step->pause && pause_step_is_running(step->pause) && (held_ns == 0 || step->paused) &&
            atomic_compare_exchange_strong(lease_ns, &held_ns, until_ns + LEASE_GRACE_NS);
        if (!step->paused || held_ns != 0)
            continue;
        pause_begin(step->pause);
        /* Again, in case this process was held up for so long that the lease ran out. */
        *lease_ns = until_ns + LEASE_GRACE_NS;
    }
}

void tenant_release(struct tenant *tenant)
{
    for (struct tenant_step *step = tenant->steps; step; step = step->next) {
        if (step->paused && step->held.badge->lease_ns != 0) {
            pause_end(step->pause);
            step->held.badge->lease_ns = 0;
        }
        step->paused = false;
    }
}

static struct heartbeat_slot sum_heartbeats(const struct tenant *tenant)
{
    struct heartbeat_slot sum = {0};
    for (const struct tenant_step *step = tenant->steps; step; step = step->next)
        if (step->heartbeat)
            heartbeat_add(step->heartbeat, &sum);
    return sum;
}

bool tenant_shows_progress(const struct tenant *tenant)
{
    return tenant->sampler ||
           (tenant->news.account.basis == PROGRESS_HEARTBEAT && sum_heartbeats(tenant).beats > 0);
}

void tenant_meter(struct tenant *tenant, enum meter_mode mode)
{
    if (tenant->sampler)
        sampler_switch(tenant->sampler, mode);
}

struct reading tenant_read(struct tenant *tenant)
{
    struct heartbeat_slot sum = sum_heartbeats(tenant);
    struct reading reading = {now_ns(), sum.beats, 0, sum.done, sum.total};
    if (tenant->sampler) {
        struct sampler_count count = sampler_read(tenant->sampler);
        reading.count = count.notes;
        reading.gaps = count.gaps;
    }
    return reading;
}

double reading_progress(const struct reading *from, const struct reading *to)
{
    return to->gaps == from->gaps && to->count >= from->count ? (double)(to->count - from->count)
                                                              : NAN;
}

void tenant_add_sample(struct tenant *tenant, const struct shutter_sample *sample)
{
    tenant->batch[tenant->batch_count++] = *sample;
    struct slowdown latest = {0};
    struct error err;
    if (slowdown_estimate(tenant->batch, tenant->batch_count, &latest, &err) < 0)
        agent_log("job %u: %s", tenant->job_id, err.text);
    tenant->news.account.slowdown = slowdown_pool(&tenant->earlier, &latest);
    if (tenant->batch_count == TENANT_BATCH) {
        tenant->earlier = tenant->news.account.slowdown;
        tenant->batch_count = 0;
    }
}

void tenant_publish(struct tenant *tenant, const struct agent *agent)
{
    struct account *account = &tenant->news.account;
    account->charge =
        price_charge(account, agent_settings_cap_pct(&agent->settings, account->basis));
    tenant->news.speed = account_speed(account);
    for (const struct tenant_step *step = tenant->steps; step; step = step->next)
        if (step->heartbeat)
            step->heartbeat->news = tenant->news;
    struct error err;
    if (desk_write_account(&agent->desk, tenant->job_id, account, &err) < 0)
        agent_log("%s", err.text);
}
