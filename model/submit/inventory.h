/* The nodes on which a request can run, counted by kind. */
#ifndef WEFT_MODEL_SUBMIT_INVENTORY_H
#define WEFT_MODEL_SUBMIT_INVENTORY_H

#include "common/util/vector.h"
#include "model/sched/shape_fit.h"

/* Zero-initialise it, and free kinds.items. */
struct inventory {
    VECTOR(struct node_kind) kinds;
    int fewest_sockets;
    bool has_capped_nodes; /* left out, because the partition may not use all their CPUs */
};

/* Adds `kind.count` nodes. If memory runs out, they are left out. */
void inventory_add(struct inventory *inventory, struct node_kind kind, int sockets);

/* Whether a list with commas, which may be NULL, has the name. */
bool comma_list_has(const char *list, const char *name);

/* Evaluates "a&b" and "a|b" for a node with the comma-separated `features`. For anything else every
 * node counts, and Slurm judges. Either may be NULL. */
bool features_match(const char *features, const char *expression);

#endif
