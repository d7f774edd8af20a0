#include "model/submit/inventory.h"

#include <string.h>

#include "common/util/array.h"

void inventory_add(struct inventory *inventory, struct node_kind kind, int sockets)
{
    /* Nodes of one kind report slightly different sizes. Rounding up keeps the kinds few, and
     * refuses nothing that fits. */
    kind.memory_mb = roundup(kind.memory_mb, 100);
    if (inventory->kinds.count == 0 || sockets < inventory->fewest_sockets)
        inventory->fewest_sockets = sockets;
    for (size_t i = 0; i < inventory->kinds.count; i++) {
        struct node_kind *known = &inventory->kinds.items[i];
        if (known->cores == kind.cores && known->threads == kind.threads &&
            known->lane_cores == kind.lane_cores && known->memory_mb == kind.memory_mb &&
            known->gpus == kind.gpus) {
            known->count += kind.count;
            return;
        }
    }
    (void)vector_push(&inventory->kinds, kind);
}

static bool has_item(const char *list, const char *name, size_t length)
{
    for (const char *at = list; at && *at; at += *at == ',') {
        size_t own = strcspn(at, ",");
        if (own == length && strncmp(at, name, length) == 0)
            return true;
        at += own;
    }
    return false;
}

bool comma_list_has(const char *list, const char *name)
{
    return has_item(list, name, strlen(name));
}

bool features_match(const char *features, const char *expression)
{
    if (!expression || !*expression || strpbrk(expression, "[(*!"))
        return true;
    bool any = strchr(expression, '|');
    if (any && strpbrk(expression, "&,"))
        return true;
    for (const char *at = expression; *at; at += *at != '\0') {
        size_t length = strcspn(at, "&|,");
        if (has_item(features, at, length) == any)
            return any;
        at += length;
    }
    return !any;
}
