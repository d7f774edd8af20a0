#include "common/util/id_map.h"

#include <stdlib.h>

#include "common/util/hash.h"

struct id_slot {
    uint64_t id;
    void *value; /* NULL in a free slot */
};

static struct id_slot *probe(const struct id_map *map, uint64_t id)
{
    size_t at = hash_mix(id) & (map->capacity - 1);
    while (map->slots[at].value && map->slots[at].id != id)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

void *id_map_get(const struct id_map *map, uint64_t id)
{
    return map->capacity ? probe(map, id)->value : NULL;
}

int id_map_put(struct id_map *map, uint64_t id, void *value)
{
    if (map->count * 2 >= map->capacity) {
        struct id_map larger = {.capacity = map->capacity ? map->capacity * 2 : 64,
                                .count = map->count};
        if (!(larger.slots = calloc(larger.capacity, sizeof *larger.slots)))
            return -1;
        for (size_t i = 0; i < map->capacity; i++)
            if (map->slots[i].value)
                *probe(&larger, map->slots[i].id) = map->slots[i];
        free(map->slots);
        *map = larger;
    }
    *probe(map, id) = (struct id_slot){id, value};
    map->count++;
    return 0;
}

void id_map_remove(struct id_map *map, uint64_t id)
{
    if (!id_map_get(map, id))
        return;
    size_t at = (size_t)(probe(map, id) - map->slots);
    map->slots[at].value = NULL;
    map->count--;
    /* Reinsert the following entries, which may have probed past the freed slot. */
    while (map->slots[at = (at + 1) & (map->capacity - 1)].value) {
        struct id_slot moved = map->slots[at];
        map->slots[at].value = NULL;
        *probe(map, moved.id) = moved;
    }
}

void id_map_clear(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}
