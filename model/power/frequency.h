/* A core's frequency range, and plans that change its frequency over time. */
#ifndef WEFT_MODEL_POWER_FREQUENCY_H
#define WEFT_MODEL_POWER_FREQUENCY_H

#include <stdbool.h>
#include <stdint.h>

#define FREQUENCY_MAX_STEPS 64

struct frequency_range {
    uint32_t floor_khz;
    uint32_t top_khz;
    uint32_t latency_ns; /* of one change */
    uint32_t step_count; /* 0 if the driver lists none; multiples of 100 MHz are then used */
    uint32_t steps_khz[FREQUENCY_MAX_STEPS]; /* in any order */
};

/* The slowest frequency of the range that is at least `freq_khz`; or else the top. */
uint32_t frequency_at_least(const struct frequency_range *range, double freq_khz);

/* The relative extra time of work at `freq_khz` over the top frequency: 0.5 means 50% longer.
 * `cpu_share` is the share of its time that scales with frequency; the rest waits for memory. */
double frequency_stretch(const struct frequency_range *range, uint32_t freq_khz, double cpu_share);

/* The slowest frequency that stretches such work by no more than `stretch`. */
uint32_t frequency_for_stretch(const struct frequency_range *range, double stretch,
                               double cpu_share);

/* A sequence of stages, each with a frequency and an end time. The core runs at full speed
 * before the first stage, after the last, and where `freq_khz` is 0. The second stage covers a
 * phase that lasts longer than usual. */
#define FREQUENCY_STAGES 2
struct frequency_plan {
    int64_t from_ns;
    struct frequency_stage {
        int64_t freq_khz, until_ns;
    } stages[FREQUENCY_STAGES];
};

static inline bool frequency_plan_slows(const struct frequency_plan *plan)
{
    return plan->stages[0].freq_khz || plan->stages[1].freq_khz;
}

/* The frequency at a time, or 0; and until when that holds, which may be INT64_MAX. */
struct frequency_stage frequency_plan_at(const struct frequency_plan *plan, int64_t now_ns);

/* The same plan, with every time later by `offset_ns`. */
struct frequency_plan frequency_plan_shifted(struct frequency_plan plan, int64_t offset_ns);

#endif
