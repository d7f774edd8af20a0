#include "model/power/frequency.h"

#include "common/util/array.h"

#define BIN_KHZ 100000

uint32_t frequency_at_least(const struct frequency_range *range, double freq_khz)
{
    uint32_t best = range->top_khz;
    if (!(freq_khz < best))
        return best;
    uint32_t wanted = freq_khz > range->floor_khz ? (uint32_t)(freq_khz + 0.5) : range->floor_khz;
    if (range->step_count == 0) {
        uint64_t bin = roundup((uint64_t)wanted, BIN_KHZ);
        return (uint32_t)MIN(wanted == range->floor_khz ? wanted : bin, best);
    }
    for (uint32_t i = 0; i < range->step_count; i++)
        if (range->steps_khz[i] >= wanted)
            best = MIN(best, range->steps_khz[i]);
    return best;
}

double frequency_stretch(const struct frequency_range *range, uint32_t freq_khz, double cpu_share)
{
    return cpu_share * ((double)range->top_khz / freq_khz - 1);
}

uint32_t frequency_for_stretch(const struct frequency_range *range, double stretch,
                               double cpu_share)
{
    if (!(stretch > 0))
        return range->top_khz;
    return frequency_at_least(range, range->top_khz * cpu_share / (cpu_share + stretch));
}

struct frequency_stage frequency_plan_at(const struct frequency_plan *plan, int64_t now_ns)
{
    if (frequency_plan_slows(plan) && now_ns < plan->from_ns)
        return (struct frequency_stage){0, plan->from_ns};
    for (int i = 0; frequency_plan_slows(plan) && i < FREQUENCY_STAGES; i++)
        if (now_ns < plan->stages[i].until_ns)
            return plan->stages[i];
    return (struct frequency_stage){0, INT64_MAX};
}

struct frequency_plan frequency_plan_shifted(struct frequency_plan plan, int64_t offset_ns)
{
    plan.from_ns += offset_ns;
    for (int i = 0; i < FREQUENCY_STAGES; i++)
        if (plan.stages[i].until_ns < INT64_MAX)
            plan.stages[i].until_ns += offset_ns;
    return plan;
}

struct frequency_stage frequency_requested_at(const struct frequency_requests *requests,
                                              int64_t now_ns)
{
    if (!frequency_plan_slows(&requests->wait))
        return frequency_plan_at(&requests->phase, now_ns);
    if (now_ns >= requests->wait.from_ns)
        return frequency_plan_at(&requests->wait, now_ns);
    struct frequency_stage stage = frequency_plan_at(&requests->phase, now_ns);
    return (struct frequency_stage){stage.freq_khz, MIN(stage.until_ns, requests->wait.from_ns)};
}

struct frequency_stage frequency_effective_at(const struct frequency_timeline *timeline,
                                              int64_t latency_ns, int64_t now_ns)
{
    bool is_early = now_ns < latency_ns;
    struct frequency_stage stage =
        frequency_requested_at(is_early ? &timeline->before : &timeline->now, now_ns - latency_ns);
    stage.until_ns = MIN(stage.until_ns, is_early ? 0 : INT64_MAX - latency_ns) + latency_ns;
    return stage;
}
