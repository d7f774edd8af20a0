#include "agent/protection.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/log.h"
#include "agent/throttle.h"
#include "common/util/array.h"
#include "common/util/clock.h"
#include "model/interference/partner_speed.h"

/* A partner's interference lasts about this long into a pause. */
#define SETTLE_NS (MS_NS / 2)

/* The jobs and options that a protection was created for. It is replaced when they change. */
struct scope {
    uint32_t protected_id; /* the job with the target; without one, the first job */
    uint32_t partner_ids[AGENT_MAX_JOBS];
    bool has_target, partition_cache, may_lower_frequency;
};

struct partner {
    struct progress_reading last_reading;
    struct partner_speed speed;
};

struct protection {
    const struct agent *agent;
    const struct job_table *table;
    struct scope scope;
    struct throttle *throttle;
    cpu_set_t saved_affinity[MAX_CPUS / CPU_SETSIZE]; /* the agent's own */

    struct qos_target qos;
    struct throttle_policy policy;
    struct completion_estimate completion;
    struct partner partners[AGENT_MAX_JOBS]; /* in the scope's order */

    int64_t frame, frame_start_ns;
    struct frame_plan plan;
    int part;
    int64_t part_end_ns;
    bool paused;
    struct progress_reading last_reading;
    struct span spans[2]; /* of this frame, indexed by `paused` */
};

/* The one running job with a target. Two targets cannot both be met, so then there is none. */
static struct agent_job *find_job_with_target(const struct job_table *table)
{
    struct agent_job *found = NULL;
    for (size_t i = 0; i < table->running_count; i++) {
        struct agent_job *job = table->running[i];
        if (agent_job_record(job)->qos_target_pct == 0)
            continue;
        job->status.usage.qos.percent = agent_job_record(job)->qos_target_pct;
        if (found) {
            agent_log("protection disabled: jobs %u and %u both have a protection target",
                      found->job_id, job->job_id);
            return NULL;
        }
        found = job;
    }
    return found && agent_job_is_measurable(found) ? found : NULL;
}

/* Returns whether the running jobs need a protection. */
static bool find_scope(const struct job_table *table, struct scope *scope)
{
    if (table->running_count < 2)
        return false;
    const struct agent_job *with_target = find_job_with_target(table);
    const struct agent_job *protected_job = with_target ? with_target : table->running[0];
    *scope = (struct scope){.protected_id = protected_job->job_id,
                            .has_target = with_target != NULL,
                            .partition_cache = true,
                            .may_lower_frequency = with_target != NULL};
    size_t partners = 0;
    for (size_t i = 0; i < table->running_count; i++) {
        const struct agent_job *job = table->running[i];
        scope->partition_cache &= agent_job_record(job)->isolated;
        if (job != protected_job) {
            scope->partner_ids[partners++] = job->job_id;
            scope->may_lower_frequency &= !agent_job_sets_frequency(job);
        }
    }
    return scope->has_target || scope->partition_cache;
}

static bool scopes_equal(const struct scope *a, const struct scope *b)
{
    return a->protected_id == b->protected_id && a->has_target == b->has_target &&
           a->partition_cache == b->partition_cache &&
           a->may_lower_frequency == b->may_lower_frequency &&
           memcmp(a->partner_ids, b->partner_ids, sizeof a->partner_ids) == 0;
}

/* Also moves the agent to the partners' CPUs, so that it takes no time from the protected job. */
static struct throttle *create_throttle(const struct protection *protection)
{
    const struct scope *scope = &protection->scope;
    hwloc_bitmap_t protected_cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_t partner_cpus = hwloc_bitmap_alloc();
    bool allocated = protected_cpus && partner_cpus;
    cpu_set_t affinity[MAX_CPUS / CPU_SETSIZE] = {0};
    for (size_t i = 0; allocated && i < protection->table->running_count; i++) {
        const struct step_record *record = agent_job_record(protection->table->running[i]);
        bool is_protected = record->job_id == scope->protected_id;
        for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++)
            if (CPU_ISSET_S(cpu, sizeof record->cpus, record->cpus))
                hwloc_bitmap_set(is_protected ? protected_cpus : partner_cpus, cpu);
        if (!is_protected)
            CPU_OR_S(sizeof affinity, affinity, affinity, record->cpus);
    }
    if (scope->has_target)
        sched_setaffinity(0, sizeof affinity, affinity);
    struct throttle_request request = {protected_cpus, partner_cpus, scope->may_lower_frequency,
                                       scope->partition_cache};
    struct throttle *throttle = allocated ? throttle_create(protection->agent, &request) : NULL;
    hwloc_bitmap_free(protected_cpus);
    hwloc_bitmap_free(partner_cpus);
    return throttle;
}

/* Only hardware controls leave any doubt about what a partner has lost. */
static void sample_partners(const struct protection *protection, enum sampler_mode mode)
{
    for (size_t i = 0; protection->qos.record.controls > 1U << CONTROL_PAUSE &&
                       i < AGENT_MAX_JOBS && protection->scope.partner_ids[i];
         i++) {
        struct agent_job *job = job_table_find(protection->table, protection->scope.partner_ids[i]);
        if (job)
            agent_job_set_sampling(job, mode);
    }
}

static void start_target(struct protection *protection, struct agent_job *job)
{
    protection->policy = throttle_initial_policy(protection->throttle);
    protection->qos = (struct qos_target){.record = job->status.usage.qos,
                                          .min_share = agent_job_record(job)->partner_min_share};
    char names[64] = "";
    for (int control = 0; control < CONTROL_COUNT; control++) {
        if (control != CONTROL_PAUSE && protection->policy.min_share[control] >= 1)
            continue;
        protection->qos.record.controls |= 1U << control;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "",
                 control_names[control]);
    }
    agent_log("protecting job %u within %g%%, by %s", job->job_id, protection->qos.record.percent,
              names);
    agent_job_set_sampling(job, SAMPLER_SPARSE);
    sample_partners(protection, SAMPLER_SPARSE);
    protection->last_reading = agent_job_read(job);
    protection->part = ARRAY_LENGTH(protection->plan.ends_ns) - 1;
}

void protection_destroy(struct protection *protection)
{
    if (!protection)
        return;
    struct agent_job *job = job_table_find(protection->table, protection->scope.protected_id);
    if (job)
        agent_job_set_sampling(job, SAMPLER_OFF);
    sample_partners(protection, SAMPLER_OFF);
    throttle_destroy(protection->throttle);
    sched_setaffinity(0, sizeof protection->saved_affinity, protection->saved_affinity);
    free(protection);
}

struct protection *protection_update(struct protection *current, const struct agent *agent,
                                     const struct job_table *table)
{
    struct scope scope;
    bool needed = agent->config.protect && find_scope(table, &scope);
    if (needed && current && scopes_equal(&scope, &current->scope))
        return current;
    protection_destroy(current);

    struct protection *protection = needed ? malloc(sizeof *protection) : NULL;
    if (!protection)
        return NULL;
    *protection = (struct protection){.agent = agent, .table = table, .scope = scope};
    sched_getaffinity(0, sizeof protection->saved_affinity, protection->saved_affinity);
    if (!(protection->throttle = create_throttle(protection))) {
        protection_destroy(protection);
        return NULL;
    }
    if (scope.has_target)
        start_target(protection, job_table_find(table, scope.protected_id));
    return protection;
}

bool protection_has_target(const struct protection *protection)
{
    return protection && protection->scope.has_target;
}

bool protection_is_pending(const struct job_table *table)
{
    for (size_t i = 0; i < table->running_count; i++)
        if (agent_job_record(table->running[i])->qos_target_pct > 0 &&
            !agent_job_is_measurable(table->running[i]))
            return true;
    return false;
}

static void close_span(struct protection *protection, struct agent_job *job)
{
    struct progress_reading reading = agent_job_read(job);
    struct span *span = &protection->spans[protection->paused];
    span->seconds += seconds_of(reading.at_ns - protection->last_reading.at_ns);
    span->progress += progress_between(&protection->last_reading, &reading);
    protection->last_reading = reading;
}

static void predict_end(struct protection *protection, struct agent_job *job, double seconds,
                        double lost_s)
{
    const struct progress_reading *reading = &protection->last_reading;
    completion_add(&protection->completion, seconds, lost_s, (double)reading->done);
    double remaining_s = completion_remaining_s(&protection->completion, (double)reading->total);
    if (reading->done <= reading->total / 2 && remaining_s < 1e9)
        job->status.predicted_end_ns = reading->at_ns + llround(remaining_s * SECOND_NS);
}

static double measure_partner(const struct protection *protection, struct partner *partner,
                              struct agent_job *job, double running_s)
{
    double progress = NAN;
    if (protection->qos.record.controls > 1U << CONTROL_PAUSE && agent_job_is_measurable(job)) {
        struct progress_reading reading = agent_job_read(job);
        if (partner->last_reading.at_ns)
            progress = progress_between(&partner->last_reading, &reading);
        partner->last_reading = reading;
    }
    return partner_speed_add(&partner->speed, running_s, progress,
                             throttle_policy_speed(&protection->policy));
}

static void record_frame(struct protection *protection, struct agent_job *job)
{
    const struct job_table *table = protection->table;
    struct span shared = protection->spans[0];
    struct span alone = protection->spans[1];
    double lost_s = qos_record_frame(&protection->qos, shared, alone);
    predict_end(protection, job, shared.seconds + alone.seconds, lost_s);

    double most_withheld_s = 0;
    for (size_t i = 0; i < AGENT_MAX_JOBS && protection->scope.partner_ids[i]; i++) {
        struct agent_job *partner = job_table_find(table, protection->scope.partner_ids[i]);
        if (!partner)
            continue;
        double speed =
            measure_partner(protection, &protection->partners[i], partner, shared.seconds);
        double withheld_s = alone.seconds + shared.seconds * (1 - speed);
        partner->status.usage.withheld_s += withheld_s;
        most_withheld_s = fmax(most_withheld_s, withheld_s);
    }
    protection->qos.record.partner_withheld_s += most_withheld_s;
    protection->qos.relaxed_loss = protection->last_reading.allowed_loss;
    job->status.usage.qos = protection->qos.record;
    agent_job_tell_ranks(job);
}

static void adjust_throttle(struct protection *protection)
{
    struct watermarks marks = protection->agent->config.watermarks;
    bool changed = throttle_policy_step(&protection->policy, &protection->qos);
    if (marks.high_mbs > 0 && protection->frame % FRAMES_PER_INTERVAL == 0)
        changed |= throttle_policy_check_watermarks(&protection->policy, &protection->qos,
                                                    throttle_bandwidth_mbs(protection->throttle),
                                                    marks.low_mbs, marks.high_mbs);
    if (changed)
        throttle_apply(protection->throttle, &protection->policy);
}

static void next_frame(struct protection *protection, struct agent_job *job)
{
    close_span(protection, job);
    if (protection->frame != 0) {
        record_frame(protection, job);
        adjust_throttle(protection);
    }
    memset(protection->spans, 0, sizeof protection->spans);

    /* Only the schedule uses the wall clock, so a step in that clock cannot lengthen a pause. */
    int64_t offset_ns = clock_epoch_offset_ns();
    protection->frame = (clock_monotonic_ns() + offset_ns + MS_NS) / FRAME_NS;
    protection->frame_start_ns = protection->frame * FRAME_NS - offset_ns;
    protection->plan = qos_plan_frame(&protection->qos, protection->frame,
                                      throttle_policy_speed(&protection->policy),
                                      throttle_policy_share(&protection->policy, CONTROL_PAUSE));
    protection->part = 0;
}

static void set_partners_paused(struct protection *protection, struct agent_job *job, bool paused)
{
    const struct job_table *table = protection->table;
    if (protection->paused && !paused)
        close_span(protection, job);
    for (size_t i = 0; i < table->running_count; i++) {
        if (paused && table->running[i] != job)
            agent_job_pause(table->running[i], protection->part_end_ns);
        else
            agent_job_resume(table->running[i]);
    }
    if (!protection->paused && paused) {
        clock_sleep_until(clock_monotonic_ns() + SETTLE_NS);
        close_span(protection, job);
    }
    protection->paused = paused;
}

void protection_step(struct protection *protection)
{
    struct agent_job *job = job_table_find(protection->table, protection->scope.protected_id);
    const int64_t *ends_ns = protection->plan.ends_ns;
    do {
        clock_sleep_until(protection->part_end_ns);
        if (++protection->part == ARRAY_LENGTH(protection->plan.ends_ns))
            next_frame(protection, job);
        int part = protection->part;
        int64_t length_ns = ends_ns[part] - (part > 0 ? ends_ns[part - 1] : 0);
        /* The middle part is the short one, and gets its full length however late it begins. */
        protection->part_end_ns = part == 1 ? clock_monotonic_ns() + length_ns
                                            : protection->frame_start_ns + ends_ns[part];
        if (length_ns > 0)
            set_partners_paused(protection, job, protection->plan.starts_paused != (part == 1));
    } while (protection->paused);
}
