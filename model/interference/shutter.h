/* The schedule of shutters.
 *
 * Wall-clock time is divided into slots. Each slot has one shutter, at an offset given by a hash
 * of the slot's number. So nodes whose clocks agree shutter together without communicating, and
 * the shutters do not synchronise with any period of an application.
 */
#ifndef WEFT_MODEL_INTERFERENCE_SHUTTER_H
#define WEFT_MODEL_INTERFERENCE_SHUTTER_H

#include <stdint.h>

/* A shutter is: a window, the pause, settling, a window, the resumption, settling, a window. */
struct shutter_timing {
    int64_t window_ns;
    int64_t settle_ns; /* for caches to refill, and for the other nodes to follow */
    int64_t slot_ns;
};

struct shutter {
    int64_t start_ns; /* of the first window, since the epoch */
    int turn;         /* the job that is measured, counted from 0 in the order of lanes */
};

/* The timing that keeps the time for which each of `jobs` (at least 2) is paused within the
 * budget. The window is `window_ns`, or down to half of it if samples would be too rare. */
struct shutter_timing shutter_timing_for(double budget_pct, int64_t window_ns, int jobs);

/* From the start of the first window to the end of the last. */
int64_t shutter_length_ns(const struct shutter_timing *timing);

/* A pseudo-random offset within the slot, from 0 to below 1. */
double shutter_offset(int64_t slot);

/* The first shutter that starts at or after `now_ns`. */
struct shutter shutter_next(const struct shutter_timing *timing, int64_t now_ns, int jobs);

#endif
