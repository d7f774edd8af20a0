/* Finds out what a frequency limit really does, by timing work across changes of it. */
#ifndef WEFT_MODEL_POWER_CALIBRATION_H
#define WEFT_MODEL_POWER_CALIBRATION_H

#include "model/power/frequency.h"

enum limit_effect {
    LIMIT_UNMEASURED,
    LIMIT_WORKS,
    LIMIT_IGNORED,
    LIMIT_LAGS, /* each write applies the one before */
    LIMIT_EFFECT_COUNT
};
/* Ends with NULL. */
extern const char *const limit_effect_names[];

struct calibration {
    enum limit_effect effect;
    uint32_t latency_ns;
    uint32_t busy_khz; /* without a limit, while the other cores work; 0 if unknown */
};

struct calibrated_core {
    /* Sets the limit to the floor, or lifts it. Returns 0 or -1. */
    int (*limit)(void *context, bool lowered);
    /* Works for that long, and returns the work that was done in each nanosecond. */
    double (*speed)(void *context, int64_t ns);
    void *context;
};

/* Takes about 0.4 s, and ends with the limit lifted. */
struct calibration calibration_measure(const struct calibrated_core *core, uint32_t floor_khz);

/* Corrects a range that was read from the driver. */
void calibration_apply(const struct calibration *calibration, struct frequency_range *range);

/* Why the limit cannot be used, or NULL. */
const char *calibration_refusal(const struct calibration *calibration);

#endif
