#include "model/interference/shutter.h"

#include <math.h>

#include "common/util/hash.h"

/* Pauses get this much of the budget. The rest is for the agent's own work and for cold caches. */
#define PAUSE_SHARE 0.7
#define SETTLE_SHARE 0.1 /* of a window */
#define MAX_SLOT_NS 5e9

struct shutter_timing shutter_timing_for(double budget_pct, int64_t window_ns, int jobs)
{
    /* Equation 3.9: a job is paused in all but one of every `jobs` slots. */
    double slot_per_window =
        (1 + SETTLE_SHARE) * (jobs - 1) / jobs / (PAUSE_SHARE * budget_pct / 100);
    double window = (double)window_ns;
    window = fmin(window, fmax(window / 2, MAX_SLOT_NS / slot_per_window));
    return (struct shutter_timing){
        .window_ns = llround(window),
        .settle_ns = llround(window * SETTLE_SHARE),
        .slot_ns = llround(window * slot_per_window),
    };
}

int64_t shutter_length_ns(const struct shutter_timing *timing)
{
    return 3 * timing->window_ns + 2 * timing->settle_ns;
}

/* Nodes with different releases must agree on it. */
double shutter_offset(int64_t slot)
{
    return ldexp((double)(hash_mix((uint64_t)slot) >> 11), -53);
}

struct shutter shutter_next(const struct shutter_timing *timing, int64_t now_ns, int jobs)
{
    double spare_ns = (double)(timing->slot_ns - shutter_length_ns(timing));
    for (int64_t slot = now_ns / timing->slot_ns;; slot++) {
        int64_t start_ns = slot * timing->slot_ns + (int64_t)(shutter_offset(slot) * spare_ns);
        if (start_ns >= now_ns)
            return (struct shutter){.start_ns = start_ns, .turn = (int)(slot % jobs)};
    }
}
