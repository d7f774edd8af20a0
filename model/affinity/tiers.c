#include "model/affinity/tiers.h"

#include "common/util/array.h"

/* Parts of the fast tier: one is kept free for growth, and the kernel spills over before it has
 * used the last of the other. */
#define GROWTH_PARTS 8
#define WATERMARK_PARTS 16

struct tier_nodes tiers_of_cpu(const struct cpu *cpu)
{
    if (cpu->fast_memory_node != NO_MEMORY_NODE)
        return (struct tier_nodes){cpu->fast_memory_node, cpu->memory_node};
    if (cpu->slow_memory_node != NO_MEMORY_NODE)
        return (struct tier_nodes){cpu->memory_node, cpu->slow_memory_node};
    return (struct tier_nodes){NO_MEMORY_NODE, NO_MEMORY_NODE};
}

struct tier_moves tiers_plan(const struct tier_state *state, int64_t most_bytes)
{
    int64_t lacking = state->protected_slow + state->fast_size / GROWTH_PARTS - state->fast_free;
    int64_t excess =
        state->partner_fast - (int64_t)(state->partner_min_share * (double)state->fast_size);
    int64_t down = MAX(MIN(MIN(lacking, excess), most_bytes), 0);
    int64_t room = state->fast_free + down - state->fast_size / WATERMARK_PARTS;
    return (struct tier_moves){down, MAX(MIN(MIN(state->protected_slow, room), most_bytes), 0)};
}

bool tiers_are_tight(int64_t fast_size, int64_t fast_free)
{
    return fast_free < fast_size / GROWTH_PARTS;
}
