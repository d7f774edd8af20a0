/* One call of weft_map() on several ranks.
 *
 * A rank computes its items from the front, and looks for requests between them. It gives batches
 * from the back. Once it has none left it asks others, one at a time, until a first reduction shows
 * that no rank has any. A second shows that no request or result is under way. A rank answers
 * requests in every wait, so none waits for another in a circle.
 */
#ifndef WEFT_PMPI_API_MAP_EXCHANGE_H
#define WEFT_PMPI_API_MAP_EXCHANGE_H

#include "pmpi/api/map_group.h"
#include "pmpi/api/public.h"

struct map_items {
    weft_item_fn *fn;
    int64_t count;
    const char *in;
    size_t in_size;
    char *out;
    size_t out_size;
    const void *shared;
};

/* Values whose maxima over the ranks say whether a call was valid, and what it gained. */
enum map_term {
    MAP_FAILED_HERE,
    MAP_IN_SIZE,
    MAP_MINUS_IN_SIZE,
    MAP_OUT_SIZE,
    MAP_MINUS_OUT_SIZE,
    MAP_OWN_ITEMS_S, /* wherever they ran */
    MAP_BUSY_S,      /* on any items, and on giving its own away */
    MAP_TERMS
};

struct map_moves {
    int64_t given, taken;
};

/* Collective. The caller sets the terms up to MAP_MINUS_OUT_SIZE, and gets the maxima of all. */
struct map_moves map_exchange(struct map_group *group, const struct map_items *items,
                              double terms[MAP_TERMS]);

#endif
