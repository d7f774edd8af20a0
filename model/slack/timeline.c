#include "model/slack/timeline.h"

#include <stddef.h>

#include "common/util/array.h"

void timeline_cover(struct timeline *timeline, uint64_t end)
{
    while (end / TIMELINE_CELLS >= timeline->step) {
        int64_t *cells = timeline->cells;
        for (size_t i = 0; i < TIMELINE_CELLS; i++)
            cells[i] = i < TIMELINE_CELLS / 2 ? cells[2 * i] + cells[2 * i + 1] : 0;
        timeline->step *= 2;
    }
}

static void spread(struct timeline *timeline, uint64_t start, uint64_t length, int sign)
{
    uint64_t end = start + length;
    timeline_cover(timeline, end);
    for (uint64_t cell = start / timeline->step; start < end; cell++) {
        uint64_t stop = MIN(end, (cell + 1) * timeline->step);
        timeline->cells[cell] += sign * (int64_t)(stop - start);
        start = stop;
    }
}

void timeline_add(struct timeline *timeline, uint64_t start, uint64_t length)
{
    spread(timeline, start, length, 1);
}

void timeline_remove(struct timeline *timeline, uint64_t start, uint64_t length)
{
    spread(timeline, start, length, -1);
}
