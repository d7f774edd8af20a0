#include "node/topo/cpuset.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* A mask as the kernel takes it, wide enough for any node. */
enum {
    MASK_WORDS = MAX_CPUS / (8 * sizeof(unsigned long))
};

static hwloc_bitmap_t create(struct errmsg *err)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        error_format(err, "out of memory");
    return cpus;
}

static long read_number(const char **text)
{
    *text += strspn(*text, " \t");
    if (**text < '0' || **text > '9')
        return -1;
    char *end;
    long number = strtol(*text, &end, 10);
    *text = end + strspn(end, " \t\r\n");
    return number < MAX_CPUS ? number : -1;
}

/* hwloc's own list reader skips what it does not understand, and reads "010" as eight. */
hwloc_bitmap_t cpuset_parse(const char *list, struct errmsg *err)
{
    hwloc_bitmap_t cpus = create(err);
    for (const char *text = list; cpus; text++) {
        long first = read_number(&text);
        long last = first;
        if (*text == '-') {
            text++;
            last = read_number(&text);
        }
        if (first < 0 || last < first || (*text != ',' && *text != '\0')) {
            error_format(err, "'%.64s' is not a list of CPU numbers below %d, such as 0-3,8", list,
                         MAX_CPUS);
            hwloc_bitmap_free(cpus);
            return NULL;
        }
        hwloc_bitmap_set_range(cpus, (unsigned)first, (int)last);
        if (*text == '\0')
            break;
    }
    return cpus;
}

hwloc_bitmap_t cpuset_of_map(const struct cpu_map *map, struct errmsg *err)
{
    hwloc_bitmap_t cpus = create(err);
    for (int i = 0; cpus && i < map->count; i++)
        hwloc_bitmap_set(cpus, (unsigned)map->cpus[i].os_index);
    return cpus;
}

char *cpuset_list_map(const struct cpu_map *map, struct errmsg *err)
{
    char *list = NULL;
    hwloc_bitmap_t cpus = cpuset_of_map(map, err);
    if (cpus && hwloc_bitmap_list_asprintf(&list, cpus) < 0)
        error_format(err, "out of memory");
    hwloc_bitmap_free(cpus);
    return list;
}

static bool has_cpu(const struct cpu *cpu, const void *cpus)
{
    return hwloc_bitmap_isset(cpus, (unsigned)cpu->os_index);
}

struct cpu_map *cpuset_select(const struct cpu_map *map, hwloc_const_bitmap_t cpus,
                              struct errmsg *err)
{
    return cpu_map_filter(map, has_cpu, cpus, err);
}

static bool has_core(const struct cpu *cpu, const void *cores)
{
    return hwloc_bitmap_isset(cores, (unsigned)cpu->domain[LEVEL_CORE]);
}

struct cpu_map *cpuset_select_cores(const struct cpu_map *map, const char *list, struct errmsg *err)
{
    hwloc_bitmap_t cores = cpuset_parse(list, err);
    if (!cores)
        return NULL;
    struct cpu_map *selected = NULL;
    int present = cpu_map_count_domains(map, LEVEL_CORE);
    if (hwloc_bitmap_last(cores) < present)
        selected = cpu_map_filter(map, has_core, cores, err);
    else
        error_format(err, "Slurm allocated core %d, but the hardware has %d cores",
                     hwloc_bitmap_last(cores), present);
    hwloc_bitmap_free(cores);
    return selected;
}

hwloc_bitmap_t cpuset_get_affinity(pid_t pid, struct errmsg *err)
{
    unsigned long mask[MASK_WORDS] = {0};
    if (sched_getaffinity(pid, sizeof mask, (cpu_set_t *)mask) < 0) {
        error_format(err, "cannot read the CPU affinity: %s", strerror(errno));
        return NULL;
    }
    hwloc_bitmap_t cpus = create(err);
    if (cpus)
        hwloc_bitmap_from_ulongs(cpus, MASK_WORDS, mask);
    return cpus;
}

int cpuset_set_affinity(hwloc_const_bitmap_t cpus, struct errmsg *err)
{
    unsigned long mask[MASK_WORDS];
    hwloc_bitmap_to_ulongs(cpus, MASK_WORDS, mask);
    if (sched_setaffinity(0, sizeof mask, (cpu_set_t *)mask) < 0)
        return error_set(err, "cannot set the CPU affinity: %s", strerror(errno));
    return 0;
}

/* Asking the kernel for everything works under cgroup v1, v2 and neither. */
hwloc_bitmap_t cpuset_get_permitted(struct errmsg *err)
{
    hwloc_bitmap_t permitted = NULL;
    hwloc_bitmap_t before = cpuset_get_affinity(0, err);
    hwloc_bitmap_t everything = before ? create(err) : NULL;
    if (everything) {
        hwloc_bitmap_fill(everything);
        if (cpuset_set_affinity(everything, err) == 0) {
            permitted = cpuset_get_affinity(0, err);
            cpuset_set_affinity(before, NULL);
        }
    }
    hwloc_bitmap_free(everything);
    hwloc_bitmap_free(before);
    return permitted;
}
