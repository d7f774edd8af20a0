/* Items that are looked up by name in json-c's hash table, and created on first use. */
#ifndef WEFT_COMMON_IO_JSON_NAMES_H
#define WEFT_COMMON_IO_JSON_NAMES_H

#include "common/util/vector.h"

/* The first member of every item. */
struct named {
    const char *name;
    size_t index; /* how many items were made before it */
};

/* All zero is empty.  */
struct names {
    VECTOR(void *) all;
    struct lh_table *table;
};

/* The item of that name. A new one has `item_bytes`, all zero after its struct named. Items never
 * move. Returns NULL if memory runs out. */
void *names_get(struct names *names, const char *name, size_t item_bytes);

/* Sorts `all`. `compare` gets pointers to the pointers to two items. */
void names_sort(struct names *names, int (*compare)(const void *, const void *));

/* Frees the items, and leaves the set empty. */
void names_clear(struct names *names);

#endif
