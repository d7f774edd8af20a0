#include "selector/ctld/switch_map.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/hash.h"

/* From Slurm 25.05 a node can move to another switch, and plugins are not told. */
#define LIFETIME_S 600

struct node_switches {
    bool known;
    uint64_t ids[SWITCH_LEVELS]; /* 0 where there is no switch */
};

void switch_map_clear(struct switch_map *map)
{
    xfree(map->nodes);
    *map = (struct switch_map){0};
}

static void renew(struct switch_map *map)
{
    time_t now = time(NULL);
    if (now < map->expires && map->node_count == node_record_count)
        return;
    switch_map_clear(map);
    *map = (struct switch_map){now + LIFETIME_S, node_record_count,
                               xcalloc(node_record_count + 1, sizeof *map->nodes)};
}

/* The address has the form "top.middle.leaf.node". It is the only view of the topology that all
 * versions of Slurm give to other plugins. */
static void read_address(char *name, uint64_t ids[SWITCH_LEVELS])
{
    char *address = NULL, *pattern = NULL;
    if (topology_g_get_node_addr(name, &address, &pattern) == SLURM_SUCCESS && address &&
        strlen(address) > strlen(name)) {
        char *end = address + strlen(address) - strlen(name) - 1;
        for (int level = 0; level < SWITCH_LEVELS && end; level++) {
            *end = '\0';
            ids[level] = hash_string(address);
            end = strrchr(address, '.');
        }
    }
    xfree(address);
    xfree(pattern);
}

static uint64_t switch_of(struct switch_map *map, int node, int level)
{
    struct node_switches *switches = &map->nodes[node];
    if (!switches->known && node_record_table_ptr[node])
        read_address(node_record_table_ptr[node]->name, switches->ids);
    switches->known = true;
    return switches->ids[level];
}

static int by_id(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* Lists the switches of one level in order, and returns the count. `ids` has room for one for each
 * node. */
static size_t list_switches(struct switch_map *map, bitstr_t *nodes, int level, uint64_t *ids)
{
    size_t count = 0, distinct = 0;
    FOR_EACH_NODE (node, nodes)
        ids[count++] = switch_of(map, node, level);
    qsort(ids, count, sizeof *ids, by_id);
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || ids[i] != ids[distinct - 1])
            ids[distinct++] = ids[i];
    return distinct;
}

struct switch_span switch_map_span(struct switch_map *map, bitstr_t *nodes)
{
    renew(map);
    struct switch_span span;
    uint64_t *ids = xcalloc(bit_set_count(nodes) + 1, sizeof *ids);
    for (int level = 0; level < SWITCH_LEVELS; level++)
        span.switches[level] = level > 0 && span.switches[level - 1] == 1
                                   ? 1
                                   : (int)list_switches(map, nodes, level, ids);
    xfree(ids);
    return span;
}

void switch_map_keep_leaves(struct switch_map *map, bitstr_t *chosen, bitstr_t *nodes)
{
    renew(map);
    uint64_t *leaves = xcalloc(bit_set_count(chosen) + 1, sizeof *leaves);
    size_t count = list_switches(map, chosen, 0, leaves);
    FOR_EACH_NODE (node, nodes) {
        uint64_t leaf = switch_of(map, node, 0);
        if (!bsearch(&leaf, leaves, count, sizeof *leaves, by_id))
            bit_clear(nodes, node);
    }
    xfree(leaves);
}

bool switch_map_covers(struct switch_map *map, bitstr_t *nodes)
{
    renew(map);
    int first = (int)bit_ffs(nodes);
    return first >= 0 && switch_of(map, first, 0) != 0;
}

bool switch_span_is_smaller(struct switch_span a, struct switch_span b)
{
    for (int level = 0; level < SWITCH_LEVELS; level++)
        if (a.switches[level] != b.switches[level])
            return a.switches[level] < b.switches[level];
    return false;
}
