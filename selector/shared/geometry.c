#include "selector/shared/geometry.h"

static bool are_equal(bitstr_t *a, bitstr_t *b)
{
    return a && b ? bit_size(a) == bit_size(b) && bit_equal(a, b) : a == b;
}

static bool describes(const struct geometry *geometry, const node_record_t *node)
{
    return geometry->cores == node->tot_cores && geometry->sockets == node->tot_sockets &&
           are_equal(geometry->unspecialised, node->node_spec_bitmap) &&
           are_equal(geometry->unrestricted, UNRESTRICTED_CORES(node));
}

static bool has_core(bitstr_t *cores, int core)
{
    return !cores || (core < bit_size(cores) && bit_test(cores, core));
}

static bool is_usable(const struct geometry *geometry, int core)
{
    return has_core(geometry->unspecialised, core) && has_core(geometry->unrestricted, core);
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
    geometry->unspecialised = node->node_spec_bitmap ? bit_copy(node->node_spec_bitmap) : NULL;
    geometry->unrestricted = UNRESTRICTED_CORES(node) ? bit_copy(UNRESTRICTED_CORES(node)) : NULL;
    for (int core = 0; core < geometry->cores; core++)
        geometry->usable_cores += is_usable(geometry, core);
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
        FREE_NULL_BITMAP(geometry->unspecialised);
        FREE_NULL_BITMAP(geometry->unrestricted);
        xfree(geometry);
    }
}
