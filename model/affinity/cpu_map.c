#include "model/affinity/cpu_map.h"

#include <stdlib.h>

struct cpu_map *cpu_map_create(int capacity, struct errmsg *err)
{
    if (capacity < 0 || capacity > MAX_CPUS) {
        error_format(err, "%d CPUs are more than the %d that a node may have", capacity, MAX_CPUS);
        return NULL;
    }
    struct cpu_map *map = calloc(1, sizeof *map + (size_t)capacity * sizeof(struct cpu));
    if (!map)
        error_format(err, "out of memory");
    return map;
}

void cpu_map_destroy(struct cpu_map *map)
{
    free(map);
}

struct cpu_map *cpu_map_filter(const struct cpu_map *map, cpu_test *keep, const void *context,
                               struct errmsg *err)
{
    struct cpu_map *kept = cpu_map_create(map->count, err);
    for (int i = 0; kept && i < map->count; i++)
        if (keep(&map->cpus[i], context))
            kept->cpus[kept->count++] = map->cpus[i];
    return kept;
}

static bool is_member(const struct cpu *cpu, const void *context)
{
    const struct cpu_map *map = context;
    for (int i = 0; i < map->count; i++)
        if (map->cpus[i].os_index == cpu->os_index)
            return true;
    return false;
}

struct cpu_map *cpu_map_intersect(const struct cpu_map *a, const struct cpu_map *b,
                                  struct errmsg *err)
{
    return cpu_map_filter(a, is_member, b, err);
}

bool cpu_map_starts_domain(const struct cpu_map *map, int index, enum level level)
{
    return index == 0 || map->cpus[index].domain[level] != map->cpus[index - 1].domain[level];
}

int cpu_map_count_domains(const struct cpu_map *map, enum level level)
{
    int count = 0;
    for (int i = 0; i < map->count; i++)
        count += cpu_map_starts_domain(map, i, level);
    return count;
}
