#include "model/id_map.h"

#include <stdlib.h>

struct id_slot {
    uint64_t id;
    void *value; /* NULL in a free slot */
};

/* The output function of SplitMix64. */
uint64_t id_mix(uint64_t number)
{
    number = (number ^ (number >> 30)) * 0xBF58476D1CE4E5B9;
    number = (number ^ (number >> 27)) * 0x94D049BB133111EB;
    return number ^ (number >> 31);
}

/* FNV-1a. Stored profile ids rest on this function and the one above: never change them. */
uint64_t id_of_text(const char *text)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3;
    return hash;
}

static struct id_slot *probe(const struct id_map *map, uint64_t id)
{
    size_t at = id_mix(id) & (map->room - 1);
    while (map->slots[at].value && map->slots[at].id != id)
        at = (at + 1) & (map->room - 1);
    return &map->slots[at];
}

void *id_map_get(const struct id_map *map, uint64_t id)
{
    return map->room ? probe(map, id)->value : NULL;
}

int id_map_put(struct id_map *map, uint64_t id, void *value)
{
    if (map->count * 2 >= map->room) {
        struct id_map larger = {.room = map->room ? map->room * 2 : 64, .count = map->count};
        if (!(larger.slots = calloc(larger.room, sizeof *larger.slots)))
            return -1;
        for (size_t i = 0; i < map->room; i++)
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
    /* What follows may have been pushed past the slot that is now free. */
    while (map->slots[at = (at + 1) & (map->room - 1)].value) {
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
