#include "model/power/calibration.h"

#include <stdlib.h>

#include "common/util/array.h"

#define ROUNDS 5
#define WINDOW_NS 3000000
/* The floor must be this much slower than the top for a limit to be of any use. */
#define LEAST_RATIO 1.15
/* Speeds that should be equal may differ by this part of the limit's effect. */
#define NOISE_SHARE 0.25
#define LEAST_LATENCY_NS 20000

const char *const limit_effect_names[] = {"unmeasured", "works", "ignored", "lags", NULL};

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[ROUNDS])
{
    qsort(values, ROUNDS, sizeof *values, compare_numbers);
    return values[ROUNDS / 2];
}

/* Speeds in one state of the limit: just after the change, and once it has settled. */
struct speeds {
    double changing[ROUNDS], settled[ROUNDS];
};

static int take_rounds(const struct calibrated_core *core, int64_t change_ns, struct speeds *low,
                       struct speeds *high)
{
    for (int i = 0; i < 2 * ROUNDS; i++) {
        struct speeds *speeds = i % 2 ? high : low;
        if (core->limit(core->context, speeds == low) < 0)
            return -1;
        speeds->changing[i / 2] = core->speed(core->context, change_ns);
        speeds->settled[i / 2] = core->speed(core->context, WINDOW_NS);
    }
    return 0;
}

/* The work that a change left undone, or did in excess, is that of one latency at the old speed. */
static double latency_of(struct speeds *low, struct speeds *high, int64_t change_ns)
{
    double slow = median(low->settled), fast = median(high->settled);
    double behind = MAX(median(low->changing) - slow, fast - median(high->changing));
    return fast > slow ? behind / (fast - slow) * (double)change_ns : (double)change_ns;
}

struct calibration calibration_measure(const struct calibrated_core *core, uint32_t floor_khz)
{
    struct calibration result = {LIMIT_UNMEASURED, FREQUENCY_ASSUMED_LATENCY_NS, 0};
    struct speeds low, high;
    int64_t change_ns = FREQUENCY_GREATEST_LATENCY_NS;
    core->speed(core->context, change_ns); /* for the governor to see the load */
    if (take_rounds(core, change_ns, &low, &high) < 0)
        return result;
    double slow = median(low.settled), fast = median(high.settled);
    if (fast < LEAST_RATIO * slow) {
        result.effect = slow > LEAST_RATIO * fast ? LIMIT_LAGS : LIMIT_IGNORED;
        return result;
    }
    double noise =
        MAX(low.settled[ROUNDS - 2] - low.settled[1], high.settled[ROUNDS - 2] - high.settled[1]);
    if (noise > NOISE_SHARE * (fast - slow))
        return result;

    /* A window that is little longer than the latency has less noise in it. */
    double latency_ns = latency_of(&low, &high, change_ns);
    change_ns = MIN(MAX((int64_t)(3 * latency_ns), WINDOW_NS), change_ns);
    if (take_rounds(core, change_ns, &low, &high) < 0)
        return result;
    latency_ns = MIN(MAX(latency_of(&low, &high, change_ns), LEAST_LATENCY_NS), (double)change_ns);
    return (struct calibration){LIMIT_WORKS, (uint32_t)latency_ns,
                                (uint32_t)(floor_khz * fast / slow)};
}

void calibration_apply(const struct calibration *calibration, struct frequency_range *range)
{
    range->latency_ns = calibration->latency_ns;
    if (calibration->busy_khz <= range->floor_khz)
        return;
    if (range->step_count == 0) {
        range->top_khz = MIN(range->top_khz, calibration->busy_khz);
        return;
    }
    /* Under acpi-cpufreq the highest step stands for boost, which may be far above it. */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < range->step_count; i++)
        if (range->steps_khz[i] < range->top_khz)
            range->steps_khz[kept++] = range->steps_khz[i];
    range->step_count = kept;
    range->top_khz = calibration->busy_khz;
}

const char *calibration_refusal(const struct calibration *calibration)
{
    if (calibration->effect == LIMIT_IGNORED)
        return "lowering scaling_max_freq does not slow this node's cores";
    if (calibration->effect == LIMIT_LAGS)
        return "this node's cpufreq driver applies each limit one write late";
    return NULL;
}
