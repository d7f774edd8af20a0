/* Where a task's memory comes from, as plain data. */
#ifndef WEFT_MODEL_AFFINITY_MEMORY_POLICY_H
#define WEFT_MODEL_AFFINITY_MEMORY_POLICY_H

#include <stdbool.h>

/* The most that Linux can be built for. */
#define MAX_MEMORY_NODES 1024

enum memory_mode {
    POLICY_DEFAULT,
    POLICY_LOCAL,  /* the node of whichever CPU touches the page, then the nearest with room */
    POLICY_PREFER, /* these nodes, then the nearest with room */
    POLICY_STRICT, /* these nodes only */
    POLICY_OTHER   /* set by someone else */
};

struct memory_policy {
    enum memory_mode mode;
    bool nodes[MAX_MEMORY_NODES]; /* by OS number */
};

#endif
