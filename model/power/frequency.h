/* A core's frequency range, and plans that change its frequency over time. */
#ifndef WEFT_MODEL_POWER_FREQUENCY_H
#define WEFT_MODEL_POWER_FREQUENCY_H

#include <stdbool.h>
#include <stdint.h>

#define FREQUENCY_MAX_STEPS 64
/* Until a change has been timed. Measurements on servers give 0.4 to 1.4 ms. */
#define FREQUENCY_ASSUMED_LATENCY_NS 1000000
#define FREQUENCY_GREATEST_LATENCY_NS 20000000

/* A core draws STATIC_POWER_SHARE + (1 - STATIC_POWER_SHARE) (f / top)^3 of its power at the top,
 * and MEMORY_BOUND_SHARE of its computing does not depend on f. Both are fitted to the mean of
 * three programs on ARCHER2; see doc/energy.md. */
#define STATIC_POWER_SHARE 0.57
#define MEMORY_BOUND_SHARE 0.44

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
 * before the first stage, after the last, and where `freq_khz` is 0. */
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

/* What a rank requested in one phase and its wait. Times count from the phase's start. */
struct frequency_requests {
    struct frequency_plan phase;
    struct frequency_plan wait; /* if it slows, it replaces the other from its start on */
};

struct frequency_stage frequency_requested_at(const struct frequency_requests *requests,
                                              int64_t now_ns);

/* A request takes effect after a latency, so a phase begins under the requests before it. */
struct frequency_timeline {
    struct frequency_requests before; /* with times below 0 */
    struct frequency_requests now;
};

/* Like frequency_plan_at(), for the frequency at which the core runs. */
struct frequency_stage frequency_effective_at(const struct frequency_timeline *timeline,
                                              int64_t latency_ns, int64_t now_ns);

#endif
