#include "node/topo/topology.h"

#include <errno.h>
#include <string.h>

#include <hwloc.h>

#include "model/affinity/memory_policy.h"

static bool has_subtype(hwloc_obj_t object, const char *subtype)
{
    return object->subtype && strcmp(object->subtype, subtype) == 0;
}

static bool is_high_bandwidth(hwloc_obj_t node)
{
    return has_subtype(node, "HBM") || has_subtype(node, "MCDRAM");
}

static hwloc_obj_t next_memory(hwloc_topology_t topology, hwloc_obj_t node)
{
    do
        node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node);
    while (node && (node->os_index >= MAX_MEMORY_NODES || has_subtype(node, "GPUMemory")));
    return node;
}

/* Of the NUMA nodes around a CPU, its own is the one with the fewest CPUs, plain memory first. */
static hwloc_obj_t own_memory(hwloc_topology_t topology, hwloc_obj_t pu)
{
    hwloc_obj_t best = NULL;
    int best_rank = 0;
    for (hwloc_obj_t node = NULL; (node = next_memory(topology, node));) {
        if (!hwloc_bitmap_intersects(node->cpuset, pu->cpuset))
            continue;
        bool special = node->subtype && !has_subtype(node, "DRAM");
        int rank = hwloc_bitmap_weight(node->cpuset) + (special ? MAX_CPUS : 0);
        if (!best || rank < best_rank) {
            best = node;
            best_rank = rank;
        }
    }
    return best;
}

static hwloc_uint64_t bandwidth(hwloc_topology_t topology, hwloc_obj_t node, hwloc_obj_t pu)
{
#if HWLOC_API_VERSION >= 0x00020300
    struct hwloc_location from = {.type = HWLOC_LOCATION_TYPE_CPUSET,
                                  .location.cpuset = pu->cpuset};
    hwloc_uint64_t value;
    int status =
        hwloc_memattr_get_value(topology, HWLOC_MEMATTR_ID_BANDWIDTH, node, &from, 0, &value);
    return status == 0 ? value : 0;
#else
    (void)topology, (void)node, (void)pu;
    return 0;
#endif
}

/* Whether a NUMA node other than a CPU's own is one of that CPU's memory tiers. A node without
 * CPUs belongs to all of them unless the firmware says where it is. */
static bool is_tier_of(hwloc_obj_t node, hwloc_obj_t pu)
{
    return hwloc_bitmap_iszero(node->cpuset) || hwloc_bitmap_intersects(node->cpuset, pu->cpuset);
}

static void find_memory_tiers(hwloc_topology_t topology, hwloc_obj_t pu, hwloc_obj_t own,
                              struct cpu *cpu)
{
    cpu->memory_node = own ? (int)own->os_index : NO_MEMORY_NODE;
    cpu->fast_memory_node = cpu->slow_memory_node = NO_MEMORY_NODE;
    for (hwloc_obj_t node = NULL; own && (node = next_memory(topology, node));) {
        if (node == own || node->attr->numanode.local_memory == 0 || !is_tier_of(node, pu))
            continue;
        /* Memory whose speed the firmware does not report counts as slow. */
        bool fast =
            is_high_bandwidth(node) || bandwidth(topology, node, pu) > bandwidth(topology, own, pu);
        int *tier = fast ? &cpu->fast_memory_node : &cpu->slow_memory_node;
        if (*tier == NO_MEMORY_NODE)
            *tier = (int)node->os_index;
    }
}

static void find_domains(hwloc_obj_t pu, hwloc_obj_t domains[LEVEL_COUNT])
{
    domains[LEVEL_CORE] = pu;
    for (hwloc_obj_t above = pu->parent; above; above = above->parent) {
        if (above->type == HWLOC_OBJ_CORE)
            domains[LEVEL_CORE] = above;
        else if (above->type == HWLOC_OBJ_PACKAGE)
            domains[LEVEL_PACKAGE] = above;
        else if (hwloc_obj_type_is_dcache(above->type))
            domains[LEVEL_CACHE] = above;
    }
}

static struct cpu_map *flatten(hwloc_topology_t topology, struct errmsg *err)
{
    struct cpu_map *map = cpu_map_create(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU), err);
    hwloc_obj_t previous[LEVEL_COUNT] = {0};
    hwloc_obj_t pu = NULL;
    while (map && (pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu))) {
        if (pu->os_index >= MAX_CPUS) {
            error_format(err, "CPU number %u is not below %d", pu->os_index, MAX_CPUS);
            cpu_map_destroy(map);
            return NULL;
        }
        hwloc_obj_t domains[LEVEL_COUNT] = {[LEVEL_NUMA] = own_memory(topology, pu)};
        find_domains(pu, domains);

        struct cpu *cpu = &map->cpus[map->count];
        cpu->os_index = (int)pu->os_index;
        for (int level = 0; map->count > 0 && level < LEVEL_COUNT; level++)
            cpu->domain[level] = cpu[-1].domain[level] + (domains[level] != previous[level]);
        find_memory_tiers(topology, pu, domains[LEVEL_NUMA], cpu);
        memcpy(previous, domains, sizeof previous);
        map->count++;
    }
    return map;
}

/* Loads and destroys the topology. `configured` is what choosing its source returned. */
static struct cpu_map *load(hwloc_topology_t topology, int configured, const char *failure,
                            struct errmsg *err)
{
    struct cpu_map *map = NULL;
    if (configured < 0 || hwloc_topology_load(topology) < 0)
        error_format(err, "%s", failure);
    else
        map = flatten(topology, err);
    hwloc_topology_destroy(topology);
    return map;
}

static hwloc_topology_t start(struct errmsg *err)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) == 0)
        return topology;
    error_format(err, "cannot start hwloc: %s", strerror(errno));
    return NULL;
}

struct cpu_map *topology_read_machine(enum topology_scope scope, struct errmsg *err)
{
    hwloc_topology_t topology = start(err);
    if (!topology)
        return NULL;
    /* The x86 back end would otherwise run on every CPU in turn, including other jobs'. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    unsigned long flags = scope == TOPOLOGY_WHOLE ? HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED : 0;
    return load(topology, hwloc_topology_set_flags(topology, flags),
                "hwloc cannot read this machine's topology", err);
}

struct cpu_map *topology_read_xml(const char *xml, size_t length, struct errmsg *err)
{
    hwloc_topology_t topology = start(err);
    if (!topology)
        return NULL;
    return load(topology, hwloc_topology_set_xmlbuffer(topology, xml, (int)length + 1),
                "it is damaged, or is not XML that hwloc " HWLOC_VERSION " reads", err);
}

struct cpu_map *topology_read_synthetic(const char *description, struct errmsg *err)
{
    hwloc_topology_t topology = start(err);
    if (!topology)
        return NULL;
    return load(topology, hwloc_topology_set_synthetic(topology, description),
                "it is not a synthetic topology that hwloc knows", err);
}
