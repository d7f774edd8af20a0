#include "agent/protection.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent_job.h"
#include "agent/throttle.h"
#include "common/util/array.h"
#include "common/util/clock.h"

/* The partner's harm outlasts the start of a pause by about this much. */
#define SETTLE_NS (MS_NS / 2)

/* What a protection is made for. */
struct cast {
    uint32_t ward_id; /* the job with the promise, or else the first */
    uint32_t partner_ids[AGENT_MAX_JOBS];
    bool promised, partition, may_slow;
};

struct protection {
    struct cast cast;
    struct throttle *throttle;
    cpu_set_t own_cpus[MAX_CPUS / CPU_SETSIZE]; /* the agent's, before it moved */

    struct qos_target qos;
    struct throttle_policy policy;
    struct completion_estimate completion;

    int64_t frame, frame_start_ns;
    struct frame_plan plan;
    int part;
    int64_t part_end_ns;
    bool paused;
    struct reading mark;
    struct span spans[2]; /* of this frame: shared, and alone */
};

static struct agent_job *find_ward(const struct agent *agent, const struct cast *cast)
{
    for (size_t i = 0; i < agent->job_count; i++)
        if (agent->jobs[i]->job_id == cast->ward_id)
            return agent->jobs[i];
    return NULL;
}

/* The one running job with a promise. Two promises cannot both be kept, so then there is none. */
static struct agent_job *find_promised(const struct agent *agent)
{
    struct agent_job *found = NULL;
    for (size_t i = 0; i < agent->running_count; i++) {
        struct agent_job *job = agent->running[i];
        if (agent_job_record(job)->promise_pct == 0)
            continue;
        job->status.usage.qos.percent = agent_job_record(job)->promise_pct;
        if (found) {
            agent_log("jobs %u and %u both have a promise, so neither is held back", found->job_id,
                      job->job_id);
            return NULL;
        }
        found = job;
    }
    return found && agent_job_shows_progress(found) ? found : NULL;
}

/* Returns whether the running jobs need a protection. */
static bool choose_cast(const struct agent *agent, struct cast *cast)
{
    if (!agent->settings.protect || agent->running_count < 2)
        return false;
    const struct agent_job *promised = find_promised(agent);
    const struct agent_job *ward = promised ? promised : agent->running[0];
    *cast = (struct cast){.ward_id = ward->job_id,
                          .promised = promised != NULL,
                          .partition = true,
                          .may_slow = promised != NULL};
    size_t partners = 0;
    for (size_t i = 0; i < agent->running_count; i++) {
        const struct agent_job *job = agent->running[i];
        cast->partition &= agent_job_record(job)->isolated;
        if (job != ward) {
            cast->partner_ids[partners++] = job->job_id;
            cast->may_slow &= !agent_job_sets_frequency(job);
        }
    }
    return cast->promised || cast->partition;
}

static bool casts_are_equal(const struct cast *a, const struct cast *b)
{
    return a->ward_id == b->ward_id && a->promised == b->promised && a->partition == b->partition &&
           a->may_slow == b->may_slow &&
           memcmp(a->partner_ids, b->partner_ids, sizeof a->partner_ids) == 0;
}

/* Also moves the agent to the partner's CPUs, where its own work costs the ward nothing. */
static struct throttle *fit_brakes(const struct agent *agent, const struct cast *cast)
{
    hwloc_bitmap_t ward = hwloc_bitmap_alloc();
    hwloc_bitmap_t partner = hwloc_bitmap_alloc();
    cpu_set_t seat[MAX_CPUS / CPU_SETSIZE] = {0};
    for (size_t i = 0; ward && partner && i < agent->running_count; i++) {
        const struct step_record *record = agent_job_record(agent->running[i]);
        bool is_ward = record->job_id == cast->ward_id;
        for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++)
            if (CPU_ISSET_S(cpu, sizeof record->cpus, record->cpus))
                hwloc_bitmap_set(is_ward ? ward : partner, cpu);
        if (!is_ward)
            CPU_OR_S(sizeof seat, seat, seat, record->cpus);
    }
    if (cast->promised)
        sched_setaffinity(0, sizeof seat, seat);
    struct throttle_order order = {ward, partner, cast->may_slow, cast->partition};
    struct throttle *throttle = ward && partner ? throttle_create(agent, &order) : NULL;
    hwloc_bitmap_free(ward);
    hwloc_bitmap_free(partner);
    return throttle;
}

static void take_up_promise(struct protection *protection, struct agent_job *ward)
{
    protection->policy = throttle_initial_policy(protection->throttle);
    protection->qos = (struct qos_target){.record = ward->status.usage.qos,
                                          .min_share = agent_job_record(ward)->partner_min_share};
    char names[64] = "";
    for (int control = 0; control < CONTROL_COUNT; control++) {
        if (control != CONTROL_PAUSE && protection->policy.least[control] >= 1)
            continue;
        protection->qos.record.controls |= 1U << control;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "",
                 control_names[control]);
    }
    agent_log("protecting job %u within %g%%, by %s", ward->job_id, protection->qos.record.percent,
              names);
    agent_job_meter(ward, METER_STEADY);
    protection->mark = agent_job_read(ward);
    protection->part = ARRAY_LENGTH(protection->plan.ends_ns) - 1;
}

static void end(struct agent *agent)
{
    struct protection *protection = agent->protection;
    struct agent_job *ward = find_ward(agent, &protection->cast);
    if (ward)
        agent_job_meter(ward, METER_OFF);
    throttle_destroy(protection->throttle);
    sched_setaffinity(0, sizeof protection->own_cpus, protection->own_cpus);
    free(protection);
    agent->protection = NULL;
}

static void begin(struct agent *agent, const struct cast *cast)
{
    struct protection *protection = agent->protection = calloc(1, sizeof *protection);
    if (!protection)
        return;
    protection->cast = *cast;
    sched_getaffinity(0, sizeof protection->own_cpus, protection->own_cpus);
    if (!(protection->throttle = fit_brakes(agent, cast)))
        end(agent);
    else if (cast->promised)
        take_up_promise(protection, find_ward(agent, cast));
}

bool protection_update(struct agent *agent)
{
    struct cast cast;
    bool needed = choose_cast(agent, &cast);
    if (agent->protection && !(needed && casts_are_equal(&cast, &agent->protection->cast)))
        end(agent);
    if (needed && !agent->protection)
        begin(agent, &cast);
    return agent->protection && agent->protection->cast.promised;
}

bool protection_is_awaited(const struct agent *agent)
{
    for (size_t i = 0; i < agent->running_count; i++)
        if (agent_job_record(agent->running[i])->promise_pct > 0 &&
            !agent_job_shows_progress(agent->running[i]))
            return true;
    return false;
}

static void close_span(struct protection *protection, struct agent_job *ward)
{
    struct reading reading = agent_job_read(ward);
    struct span *span = &protection->spans[protection->paused];
    span->seconds += seconds_of(reading.at_ns - protection->mark.at_ns);
    span->progress += reading_progress(&protection->mark, &reading);
    protection->mark = reading;
}

static void predict_end(struct protection *protection, struct agent_job *ward, double seconds,
                        double lost_s)
{
    const struct reading *mark = &protection->mark;
    completion_add(&protection->completion, seconds, lost_s, (double)mark->done);
    double remaining_s = completion_remaining_s(&protection->completion, (double)mark->total);
    if (mark->done <= mark->total / 2 && remaining_s < 1e9)
        ward->status.predicted_end_ns = mark->at_ns + llround(remaining_s * SECOND_NS);
}

static void book_frame(struct agent *agent, struct agent_job *ward)
{
    struct protection *protection = agent->protection;
    struct span shared = protection->spans[0];
    struct span alone = protection->spans[1];
    double lost_s = qos_account_frame(&protection->qos, shared, alone);
    predict_end(protection, ward, shared.seconds + alone.seconds, lost_s);

    double withheld_s =
        alone.seconds + shared.seconds * (1 - throttle_policy_speed(&protection->policy));
    protection->qos.record.partner_withheld_s += withheld_s;
    ward->status.usage.qos = protection->qos.record;
    for (size_t i = 0; i < agent->running_count; i++)
        if (agent->running[i] != ward)
            agent->running[i]->status.usage.withheld_s += withheld_s;
}

static void adjust_brakes(struct protection *protection, const struct agent_settings *settings)
{
    bool changed = throttle_policy_step(&protection->policy, &protection->qos);
    if (settings->high_watermark_mbs > 0 && protection->frame % FRAMES_PER_INTERVAL == 0)
        changed |= throttle_policy_watch(&protection->policy, &protection->qos,
                                         throttle_bandwidth_mbs(protection->throttle),
                                         settings->low_watermark_mbs, settings->high_watermark_mbs);
    if (changed)
        throttle_apply(protection->throttle, &protection->policy);
}

static void next_frame(struct agent *agent, struct agent_job *ward)
{
    struct protection *protection = agent->protection;
    close_span(protection, ward);
    if (protection->frame != 0) {
        book_frame(agent, ward);
        adjust_brakes(protection, &agent->settings);
    }
    memset(protection->spans, 0, sizeof protection->spans);

    int64_t offset_ns = clock_epoch_offset_ns();
    protection->frame = (clock_monotonic_ns() + offset_ns + MS_NS) / FRAME_NS;
    protection->frame_start_ns = protection->frame * FRAME_NS - offset_ns;
    protection->plan = qos_plan_frame(&protection->qos, protection->frame,
                                      throttle_policy_speed(&protection->policy),
                                      throttle_policy_share(&protection->policy, CONTROL_PAUSE));
    protection->part = 0;
}

static void set_partners_paused(struct agent *agent, struct agent_job *ward, bool paused)
{
    struct protection *protection = agent->protection;
    if (protection->paused && !paused)
        close_span(protection, ward);
    for (size_t i = 0; i < agent->running_count; i++) {
        if (paused && agent->running[i] != ward)
            agent_job_pause(agent->running[i], protection->part_end_ns);
        else
            agent_job_release(agent->running[i]);
    }
    if (!protection->paused && paused) {
        clock_sleep_until(clock_monotonic_ns() + SETTLE_NS);
        close_span(protection, ward);
    }
    protection->paused = paused;
}

void protection_step(struct agent *agent)
{
    struct protection *protection = agent->protection;
    struct agent_job *ward = find_ward(agent, &protection->cast);
    const int64_t *ends_ns = protection->plan.ends_ns;
    do {
        clock_sleep_until(protection->part_end_ns);
        if (++protection->part == ARRAY_LENGTH(protection->plan.ends_ns))
            next_frame(agent, ward);
        int part = protection->part;
        int64_t length_ns = ends_ns[part] - (part > 0 ? ends_ns[part - 1] : 0);
        /* The short part gets its whole length, however late it begins. */
        protection->part_end_ns = part == 1 ? clock_monotonic_ns() + length_ns
                                            : protection->frame_start_ns + ends_ns[part];
        if (length_ns > 0)
            set_partners_paused(agent, ward, protection->plan.starts_paused != (part == 1));
    } while (protection->paused);
}
