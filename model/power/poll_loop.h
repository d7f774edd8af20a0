/* Tells a loop that only polls MPI from one that also computes.
 *
 * The time between two polls cannot tell them apart, since a step of a computation may take a few
 * nanoseconds. But a loop that computes changes its state, and one that only waits comes back to
 * the same state again and again. So a loop counts as waiting if a hash of its state recurs, and
 * its polls follow each other closely.
 */
#ifndef WEFT_MODEL_POWER_POLL_LOOP_H
#define WEFT_MODEL_POWER_POLL_LOOP_H

#include <stdbool.h>
#include <stdint.h>

/* The most polls in one cycle of a loop that is recognised. */
#define POLL_PERIOD_LIMIT 128
/* A loop is inspected once its polls have found nothing for this long. */
#define POLL_INSPECT_AFTER_NS 30000
/* It counts as waiting once they have followed each other closely for this long. */
#define POLL_QUIET_NS 20000

/* All zero is the start of an inspection. */
struct poll_loop {
    uint64_t mark;     /* an earlier state */
    unsigned distance; /* polls since then */
    unsigned window;   /* the mark moves on after this many */
    unsigned period;   /* of the last cycle */
    unsigned interruptions;
};

enum poll_verdict {
    POLL_UNDECIDED,
    POLL_REPEATS, /* a cycle is complete, in which the state did not change */
    POLL_COMPUTES /* the inspection is over */
};

/* For each poll that found nothing. `quiet_ns` is the time since the last long gap between two
 * polls, or the last long poll: 0 if that was this one. */
enum poll_verdict poll_loop_step(struct poll_loop *loop, uint64_t state, int64_t quiet_ns);

/* How long to leave polls alone, after so many inspections in a row have found computation. */
int64_t poll_rest_ns(unsigned failures);

/* How long one poll may be repeated inside its call, in which time the others of its cycle are not
 * made. */
int64_t poll_hold_ns(const struct poll_loop *loop);

#endif
