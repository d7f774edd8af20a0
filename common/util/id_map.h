/* A hash table from integers to pointers. Zero-initialise it. */
#ifndef WEFT_COMMON_UTIL_ID_MAP_H
#define WEFT_COMMON_UTIL_ID_MAP_H

#include <stddef.h>
#include <stdint.h>

struct id_map {
    struct id_slot *slots;
    size_t capacity, count;
};

void *id_map_get(const struct id_map *map, uint64_t id);

/* `value` must not be NULL, and `id` must be new. Returns -1 if memory runs out. */
int id_map_put(struct id_map *map, uint64_t id, void *value);

void id_map_remove(struct id_map *map, uint64_t id);
void id_map_clear(struct id_map *map);

#endif
