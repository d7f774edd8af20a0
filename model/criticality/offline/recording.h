/* The phases of recorded runs, as they would have been at full speed. */
#ifndef WEFT_MODEL_CRITICALITY_OFFLINE_RECORDING_H
#define WEFT_MODEL_CRITICALITY_OFFLINE_RECORDING_H

#include <stddef.h>

#include "model/criticality/phase.h"

struct recorded_phase {
    uint32_t run, rank;
    struct phase phase;
};

/* One run, rank after rank, and each rank's phases in order. It has at least one. */
struct recording {
    const struct recorded_phase *phases;
    size_t count;
};

/* The index just past the last phase of the rank whose phases start at `first`. */
static inline size_t recording_rank_end(const struct recording *run, size_t first)
{
    size_t end = first;
    while (end < run->count && run->phases[end].rank == run->phases[first].rank)
        end++;
    return end;
}

#endif
