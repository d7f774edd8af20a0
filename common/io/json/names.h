/* Items that are looked up by name, and made on first use. Needs json-c, for its hash table. */
#ifndef WEFT_COMMON_IO_JSON_NAMES_H
#define WEFT_COMMON_IO_JSON_NAMES_H

#include "common/util/vector.h"

/* The first member of every item. */
struct named {
    const char *name;
    size_t index; /* how many items were made before it */
};

/* All zero is empty. The caller may sort `all`. */
struct names {
    VECTOR(void *) all;
    struct lh_table *table;
};

/* The item of that name. A new one has `item_bytes`, all zero behind its struct named. Items never
 * move. Returns NULL if memory runs out. */
void *names_get(struct names *names, const char *name, size_t item_bytes);

/* Frees the items, and leaves the set empty. */
void names_clear(struct names *names);

#endif
