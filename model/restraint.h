/* How far a protected job's partner is held back by other means than pausing.
 *
 * Pausing alone can keep a promise, so these controls only have to leave the partner more. One
 * step of one control is tried at a time, and kept if it does: frequency within half a second,
 * cache and bandwidth over two. Steps back are tried likewise, which releases the partner when the
 * job is ahead.
 */
#ifndef WEFT_MODEL_RESTRAINT_H
#define WEFT_MODEL_RESTRAINT_H

#include "model/promise.h"

struct restraint {
    double least[CONTROL_COUNT]; /* the least share that each can leave; 1 if the node lacks it */
    double watermark_share;

    /* The rest are for restraint.c alone. */
    int level[CONTROL_COUNT];
    struct move {
        int rest, last_rest; /* in frames */
    } moves[CONTROL_COUNT][2];
    long changes_seen;
    struct {
        enum control control; /* CONTROL_PAUSE if none is on trial */
        bool tighter;
        int frames_left;
        double worth_before;
        struct harm harm_before;
    } trial;
};

/* Nothing held back. */
struct restraint restraint_make(const double least[CONTROL_COUNT]);

/* Call it after each frame. Returns whether any share has changed. */
bool restraint_step(struct restraint *restraint, struct promise *promise);

/* Kelp's rule, for the bandwidth of the job's busiest memory domain: above the high watermark the
 * partner's share is halved, and below the low one it grows by a step. Returns whether it has
 * changed. */
bool restraint_watch(struct restraint *restraint, const struct promise *promise, double bandwidth,
                     double low, double high);

/* What the partner is left of its frequency, cache or bandwidth; for CONTROL_PAUSE, of its time. */
double restraint_share(const struct restraint *restraint, enum control control);

/* The partner's speed while it runs, taken at its worst. */
double restraint_speed(const struct restraint *restraint);

#endif
