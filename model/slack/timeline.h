/* A histogram of intervals over time, in fixed memory. When time runs past the last cell,
 * neighbouring cells merge and the step doubles. Times are in any unit, from 0. */
#ifndef WEFT_MODEL_SLACK_TIMELINE_H
#define WEFT_MODEL_SLACK_TIMELINE_H

#include <stdint.h>

#define TIMELINE_CELLS 128

/* Start with a step above 0, and the rest zero. */
struct timeline {
    uint64_t step;
    int64_t cells[TIMELINE_CELLS];
};

/* Widens the step until the cells reach `end`. */
void timeline_cover(struct timeline *timeline, uint64_t end);

/* Adds to each cell its part of the interval that begins at `start`, or subtracts it. */
void timeline_add(struct timeline *timeline, uint64_t start, uint64_t length);
void timeline_remove(struct timeline *timeline, uint64_t start, uint64_t length);

#endif
