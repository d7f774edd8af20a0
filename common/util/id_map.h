/* A hash table from numbers to pointers. All zero is an empty one. */
#ifndef WEFT_COMMON_UTIL_ID_MAP_H
#define WEFT_COMMON_UTIL_ID_MAP_H

#include <stddef.h>
#include <stdint.h>

struct id_map {
    struct id_slot *slots;
    size_t room, count;
};

void *id_map_get(const struct id_map *map, uint64_t id);

/* `value` is not NULL, and `id` is not there yet. Returns -1 if memory is short. */
int id_map_put(struct id_map *map, uint64_t id, void *value);

void id_map_remove(struct id_map *map, uint64_t id);
void id_map_clear(struct id_map *map);

#endif
