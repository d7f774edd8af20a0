#include "model/affinity/lanes.h"

int lane_of_unit(int position)
{
    return position % LANE_COUNT;
}

int lane_width(int units, int lane)
{
    return (units + LANE_COUNT - 1 - lane) / LANE_COUNT;
}

int lane_choose_unit(const struct cpu_map *usable, bool isolate, enum level *unit,
                     struct errmsg *err)
{
    if (!isolate)
        *unit = LEVEL_CORE;
    else if (cpu_map_count_domains(usable, LEVEL_NUMA) >= LANE_COUNT)
        *unit = LEVEL_NUMA;
    else if (cpu_map_count_domains(usable, LEVEL_CACHE) >= LANE_COUNT)
        *unit = LEVEL_CACHE;
    else
        return error_set(err, "the node cannot be split, as its cores share one NUMA node and one "
                              "last-level cache; leave out --isolate");
    return 0;
}

struct cpu_map *lane_extract(const struct cpu_map *usable, enum level unit, int lane,
                             struct errmsg *err)
{
    int units = cpu_map_count_domains(usable, unit);
    if (lane_width(units, lane) == 0) {
        error_format(err, "lane %d is empty, as %s usable", lane,
                     units ? "only one core is" : "no CPU is");
        return NULL;
    }
    struct cpu_map *cpus = cpu_map_create(usable->count, err);
    for (int i = 0, position = -1; cpus && i < usable->count; i++) {
        position += cpu_map_starts_domain(usable, i, unit);
        if (lane_of_unit(position) == lane)
            cpus->cpus[cpus->count++] = usable->cpus[i];
    }
    return cpus;
}

bool lane_is_held(const struct cpu_map *node, const struct cpu_map *held, enum level unit)
{
    if (held->count == 0 || cpu_map_count_domains(held, unit) == cpu_map_count_domains(node, unit))
        return false;
    for (int i = 1; i < held->count; i++)
        if (held->cpus[i].domain[unit] == held->cpus[i - 1].domain[unit] + 1)
            return false;
    return true;
}
