/* The share of its speed that a job can lose, and still end by its deadline.
 *
 * As in Dirigent (Zhu, University of Texas, 2018, chapter 2), the job's work is divided into equal
 * segments, and its earlier runs say how long each takes without a partner. How this run compares
 * with them so far scales the rest.
 */
#ifndef WEFT_MODEL_CRITICALITY_DEADLINE_H
#define WEFT_MODEL_CRITICALITY_DEADLINE_H

#include <stdbool.h>

#define DEADLINE_SEGMENTS 32

/* Seconds without interference. All zero is a run of which nothing is known. */
struct segment_times {
    double seconds[DEADLINE_SEGMENTS];
};

/* Set `history`, and zero the rest. */
struct deadline_run {
    struct segment_times history, observed;
    double done;    /* the share of the work */
    double alone_s; /* what it would have taken without a partner */
};

void deadline_advance(struct deadline_run *run, double done, double alone_s);

/* Without a partner; 0 until something is known. */
double deadline_remaining_s(const struct deadline_run *run);

/* From 0, when the job is behind, to nearly 1. */
double deadline_allowed_loss(const struct deadline_run *run, double left_s);

/* Whether the job would clearly be late even without a partner. */
bool deadline_is_impossible(const struct deadline_run *run, double left_s);

/* The history for the next run. Returns false unless this one has done nearly all of its work. */
bool deadline_next_history(const struct deadline_run *run, struct segment_times *next);

#endif
