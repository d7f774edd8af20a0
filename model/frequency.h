/* The frequencies that a core can be held to. */
#ifndef WEFT_MODEL_FREQUENCY_H
#define WEFT_MODEL_FREQUENCY_H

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

#endif
