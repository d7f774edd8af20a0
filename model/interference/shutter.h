/* When shutters fall.
 *
 * The time of day is cut into slots, and each slot holds one shutter at a place that a hash of
 * the slot's number picks. So nodes whose clocks agree shutter together without a word between
 * them, and no period of an application stays in step with the shutters.
 */
#ifndef WEFT_MODEL_INTERFERENCE_SHUTTER_H
#define WEFT_MODEL_INTERFERENCE_SHUTTER_H

#include <stdint.h>

#define SHUTTER_MIN_BUDGET_PCT 0.05
#define SHUTTER_MAX_BUDGET_PCT 10.0

/* A shutter is: a window, the pause, settling, a window, the release, settling, a window. */
struct shutter_timing {
    int64_t window_ns;
    int64_t settle_ns; /* for caches to refill, and for the other nodes to follow */
    int64_t slot_ns;
};

struct shutter {
    int64_t start_ns; /* of the first window, since the epoch */
    int turn;         /* the job that runs on, counted from 0 in the order of lanes */
};

/* The timing that keeps the time for which each of `jobs` (at least 2) is paused within the
 * budget. The window is `window_ns`, or down to half of it if samples would be too rare. */
struct shutter_timing shutter_timing_for(double budget_pct, int64_t window_ns, int jobs);

/* From the start of the first window to the end of the last. */
int64_t shutter_length_ns(const struct shutter_timing *timing);

/* Where in its slot something falls: from 0 to below 1, as if at random. */
double shutter_place(int64_t slot);

/* The first shutter that starts at or after `now_ns`. */
struct shutter shutter_next(const struct shutter_timing *timing, int64_t now_ns, int jobs);

#endif
