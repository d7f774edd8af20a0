#include "common/layout.h"

#include <stdlib.h>

struct layout *layout_create(int capacity, struct error *err)
{
    if (capacity < 0 || capacity > LAYOUT_MAX_CPUS) {
        error_format(err, "%d CPUs are more than the %d that a node may have", capacity,
                     LAYOUT_MAX_CPUS);
        return NULL;
    }
    struct layout *layout = calloc(1, sizeof *layout + (size_t)capacity * sizeof(struct cpu));
    if (!layout)
        error_format(err, "out of memory");
    return layout;
}

void layout_destroy(struct layout *layout)
{
    free(layout);
}

struct layout *layout_filter(const struct layout *layout, cpu_test *keep, const void *context,
                             struct error *err)
{
    struct layout *kept = layout_create(layout->count, err);
    for (int i = 0; kept && i < layout->count; i++)
        if (keep(&layout->cpus[i], context))
            kept->cpus[kept->count++] = layout->cpus[i];
    return kept;
}

static bool is_member(const struct cpu *cpu, const void *context)
{
    const struct layout *layout = context;
    for (int i = 0; i < layout->count; i++)
        if (layout->cpus[i].os_index == cpu->os_index)
            return true;
    return false;
}

struct layout *layout_intersect(const struct layout *a, const struct layout *b, struct error *err)
{
    return layout_filter(a, is_member, b, err);
}

bool layout_starts_domain(const struct layout *layout, int index, enum level level)
{
    return index == 0 || layout->cpus[index].domain[level] != layout->cpus[index - 1].domain[level];
}

int layout_count_domains(const struct layout *layout, enum level level)
{
    int count = 0;
    for (int i = 0; i < layout->count; i++)
        count += layout_starts_domain(layout, i, level);
    return count;
}
