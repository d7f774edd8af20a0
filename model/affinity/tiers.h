/* A node's fast and slow memory, and how much moves between them for a protected job. The method is
 * the occupancy control of Zhu's chapter 3 (University of Texas, 2018). */
#ifndef WEFT_MODEL_AFFINITY_TIERS_H
#define WEFT_MODEL_AFFINITY_TIERS_H

#include <stdint.h>

#include "model/affinity/cpu_map.h"

/* The NUMA nodes that are nearest to a CPU in each tier: high-bandwidth and ordinary memory, or
 * ordinary and slow memory. Both are NO_MEMORY_NODE if it has only one tier. */
struct tier_nodes {
    int fast, slow;
};
struct tier_nodes tiers_of_cpu(const struct cpu *cpu);

/* In bytes. */
struct tier_state {
    int64_t fast_size, fast_free;
    int64_t protected_slow, partner_fast;
    double partner_min_share; /* of the fast tier */
};

struct tier_moves {
    int64_t partner_down, protected_up;
};

/* Keeps room in the fast tier for what the protected job has elsewhere, and for it to grow. */
struct tier_moves tiers_plan(const struct tier_state *state, int64_t most_bytes);

/* Whether it is short of that room for growth. */
bool tiers_are_tight(int64_t fast_size, int64_t fast_free);

#endif
