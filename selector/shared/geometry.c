#include "selector/shared/geometry.h"

static bool describes(const struct geometry *geometry, const node_record_t *node)
{
    if (geometry->cores != node->tot_cores || geometry->sockets != node->tot_sockets)
        return false;
    if (!geometry->usable || !node->node_spec_bitmap)
        return geometry->usable == node->node_spec_bitmap;
    return bit_equal(geometry->usable, node->node_spec_bitmap);
}

static bool is_usable(const struct geometry *geometry, int core)
{
    return !geometry->usable ||
           (core < bit_size(geometry->usable) && bit_test(geometry->usable, core));
}

static void cut_lanes(struct geometry *geometry, struct lane lanes[LANE_COUNT], int unit_cores)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        lanes[lane].cores = bit_alloc(geometry->cores);
    for (int core = 0, position = -1, unit = -1; core < geometry->cores; core++) {
        if (!is_usable(geometry, core))
            continue;
        position += core / unit_cores != unit;
        unit = core / unit_cores;
        bit_set(lanes[lane_of_unit(position)].cores, core);
    }
    bool splits = bit_ffs(lanes[LANE_COUNT - 1].cores) >= 0;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        lanes[lane].width = splits ? bit_set_count(lanes[lane].cores) : 0;
        lanes[lane].others = bit_copy(lanes[lane].cores);
        bit_not(lanes[lane].others);
    }
}

const struct geometry *geometry_find(struct geometry **list, const node_record_t *node)
{
    for (const struct geometry *known = *list; known; known = known->next)
        if (describes(known, node))
            return known;

    struct geometry *geometry = xmalloc(sizeof *geometry);
    geometry->sockets = node->tot_sockets;
    geometry->cores = node->tot_cores;
    geometry->usable = node->node_spec_bitmap ? bit_copy(node->node_spec_bitmap) : NULL;
    geometry->usable_cores = geometry->usable ? bit_set_count(geometry->usable) : geometry->cores;
    cut_lanes(geometry, geometry->lanes[LANES_OF_CORES], 1);
    cut_lanes(geometry, geometry->lanes[LANES_OF_SOCKETS], node->cores);
    geometry->next = *list;
    return *list = geometry;
}

void geometry_destroy_all(struct geometry **list)
{
    while (*list) {
        struct geometry *geometry = *list;
        *list = geometry->next;
        for (int kind = 0; kind < LANE_KIND_COUNT; kind++) {
            for (int lane = 0; lane < LANE_COUNT; lane++) {
                FREE_NULL_BITMAP(geometry->lanes[kind][lane].cores);
                FREE_NULL_BITMAP(geometry->lanes[kind][lane].others);
            }
        }
        FREE_NULL_BITMAP(geometry->usable);
        xfree(geometry);
    }
}
