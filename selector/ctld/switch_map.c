#include "selector/ctld/switch_map.h"

#include <limits.h>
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

/* A switch, and how many nodes of some set are under it. */
struct tally {
    uint64_t id;
    int nodes;
};

static int by_id(const void *a, const void *b)
{
    const struct tally *first = a, *second = b;
    return (first->id > second->id) - (first->id < second->id);
}

static int by_falling_nodes(const void *a, const void *b)
{
    return ((const struct tally *)b)->nodes - ((const struct tally *)a)->nodes;
}

static void add_tally(struct tally *list, size_t *count, struct tally tally)
{
    if (*count > 0 && list[*count - 1].id == tally.id)
        list[*count - 1].nodes += tally.nodes;
    else
        list[(*count)++] = tally;
}

/* Lists the switches of one level by id. The caller frees the list. Adjacent nodes mostly share a
 * switch, so merging them first leaves little to sort. */
static struct tally *list_switches(struct switch_map *map, bitstr_t *nodes, int level,
                                   size_t *count)
{
    renew(map);
    struct tally *list = xmalloc_nz((bit_set_count(nodes) + 1) * sizeof *list);
    size_t runs = 0;
    FOR_EACH_NODE (node, nodes)
        add_tally(list, &runs, (struct tally){switch_of(map, node, level), 1});
    qsort(list, runs, sizeof *list, by_id);
    *count = 0;
    for (size_t i = 0; i < runs; i++)
        add_tally(list, count, list[i]);
    return list;
}

struct switch_span switch_map_span(struct switch_map *map, bitstr_t *nodes)
{
    struct switch_span span;
    size_t count = SIZE_MAX;
    for (int level = 0; level < SWITCH_LEVELS; level++) {
        struct tally *list = count > 1 ? list_switches(map, nodes, level, &count) : NULL;
        span.switches[level] = (int)count;
        xfree(list);
    }
    return span;
}

int switch_map_fewest_leaves(struct switch_map *map, bitstr_t *nodes, int wanted)
{
    size_t count, taken = 0;
    struct tally *leaves = list_switches(map, nodes, 0, &count);
    qsort(leaves, count, sizeof *leaves, by_falling_nodes);
    while (wanted > 0 && taken < count)
        wanted -= leaves[taken++].nodes;
    xfree(leaves);
    return wanted > 0 ? INT_MAX : (int)taken;
}

void switch_map_keep_leaves(struct switch_map *map, bitstr_t *chosen, bitstr_t *nodes)
{
    size_t count;
    struct tally *leaves = list_switches(map, chosen, 0, &count);
    FOR_EACH_NODE (node, nodes) {
        struct tally leaf = {.id = switch_of(map, node, 0)};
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
