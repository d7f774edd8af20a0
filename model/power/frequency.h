/* The frequencies that a core can be held to. */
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

/* How much longer work takes at `freq_khz` than at the top: 0.5 is half as long again.
 * `cpu_share` is the part of its time that follows the clock, rather than memory. */
double frequency_stretch(const struct frequency_range *range, uint32_t freq_khz, double cpu_share);

/* The slowest frequency that stretches such work by no more than `stretch`. */
uint32_t frequency_for_stretch(const struct frequency_range *range, double stretch,
                               double cpu_share);

/* Frequencies over time: each stage holds until its time, and the next follows. Before the first
 * and after the last, and where `freq_khz` is 0, the core runs at full speed. The second stage is
 * for a phase that turns out to be one of the long ones. */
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
