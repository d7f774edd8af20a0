#include "model/lanes.h"

int lane_of_unit(int position)
{
    return position % LANE_COUNT;
}

int lane_width(int units, int lane)
{
    return (units + LANE_COUNT - 1 - lane) / LANE_COUNT;
}

int lane_choose_unit(const struct layout *usable, bool isolate, enum level *unit, struct error *err)
{
    if (!isolate)
        *unit = LEVEL_CORE;
    else if (layout_count_domains(usable, LEVEL_NUMA) >= LANE_COUNT)
        *unit = LEVEL_NUMA;
    else if (layout_count_domains(usable, LEVEL_CACHE) >= LANE_COUNT)
        *unit = LEVEL_CACHE;
    else
        return error_set(err, "the node cannot be split, as its cores share one NUMA node and one "
                              "last-level cache; leave out --isolate");
    return 0;
}

struct layout *lane_extract(const struct layout *usable, enum level unit, int lane,
                            struct error *err)
{
    int units = layout_count_domains(usable, unit);
    if (lane_width(units, lane) == 0) {
        error_format(err, "lane %d is empty, as %s usable", lane,
                     units ? "only one core is" : "no CPU is");
        return NULL;
    }
    struct layout *cpus = layout_create(usable->count, err);
    for (int i = 0, position = -1; cpus && i < usable->count; i++) {
        position += layout_starts_domain(usable, i, unit);
        if (lane_of_unit(position) == lane)
            cpus->cpus[cpus->count++] = usable->cpus[i];
    }
    return cpus;
}

bool lane_is_held(const struct layout *node, const struct layout *held, enum level unit)
{
    if (held->count == 0 || layout_count_domains(held, unit) == layout_count_domains(node, unit))
        return false;
    for (int i = 1; i < held->count; i++)
        if (held->cpus[i].domain[unit] == held->cpus[i - 1].domain[unit] + 1)
            return false;
    return true;
}
