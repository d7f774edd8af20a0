/* Seeded random topologies, with the irregularities of real ones. */
#ifndef WEFT_TESTS_RANDOM_NODE_H
#define WEFT_TESTS_RANDOM_NODE_H

#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <hwloc.h>

#include "node/topo/topology_file.h"

static inline int random_between(int low, int high)
{
    static unsigned seed = 1;
    seed = seed * 1103515245U + 12345U;
    return low + (int)(seed >> 16) % (high - low + 1);
}

/* For cpu_map_filter(): keeps three CPUs in four. */
static inline bool keep_most(const struct cpu *cpu, const void *context)
{
    (void)cpu, (void)context;
    return random_between(0, 3) > 0;
}

/* Leaves cores with different numbers of threads, and domains of different sizes or with no CPUs.
 * The first and last CPUs stay, so the node has at least two cores. */
static inline void take_cpus_offline(hwloc_topology_t topology)
{
    hwloc_bitmap_t online = hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(topology));
    int quarters_offline = random_between(1, 3);
    for (int cpu = hwloc_bitmap_last(online) - 1; cpu > 0; cpu--)
        if (random_between(0, 3) < quarters_offline)
            hwloc_bitmap_clr(online, (unsigned)cpu);
    assert_int_equal(hwloc_topology_restrict(topology, online, 0), 0);
    hwloc_bitmap_free(online);
}

/* A new node, which the caller destroys. It is read from an XML file, as a recorded one is. Its
 * caches lie above or below its NUMA nodes, and the threads of a core have adjacent or distant
 * numbers. */
static inline struct cpu_map *random_node(void)
{
    static const char *const levels[] = {"numa", "l3", "numa"};
    int outer = random_between(0, 1), counts[] = {3, 3, 3, 4};
    for (int i = 0; i < 4; i++)
        counts[i] = random_between(1, counts[i]);
    int threads = 1 << random_between(0, 2);
    char description[128];
    snprintf(description, sizeof description, "package:%d %s:%d %s:%d core:%d pu:%d%s", counts[0],
             levels[outer], counts[1], levels[outer + 1], counts[2], counts[3] + 1, threads,
             random_between(0, 1) ? "(indexes=core)" : "");

    hwloc_topology_t topology;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, description), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    if (random_between(0, 1))
        take_cpus_offline(topology);
    int cpus = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    int cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);

    char path[] = "/tmp/weft-topology.XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    assert_int_equal(hwloc_topology_export_xml(topology, path, 0), 0);
    hwloc_topology_destroy(topology);
    struct cpu_map *node = topology_file_load(path, NULL);
    unlink(path);
    assert_non_null(node);
    assert_int_equal(node->count, cpus);
    assert_int_equal(cpu_map_count_domains(node, LEVEL_CORE), cores);
    return node;
}

#endif
