/* The binomial tree over the world's ranks, along which the handshake reaches its verdict. With
 * consecutive ranks on each node, few of its edges join two nodes. */
#ifndef WEFT_PMPI_BOOTSTRAP_TREE_H
#define WEFT_PMPI_BOOTSTRAP_TREE_H

#include <stdbool.h>
#include <stdint.h>

#define TREE_EDGE_LIMIT 32

/* One rank's edges: to its children, and then to its parent unless it is rank 0. */
struct tree {
    struct edge {
        int rank;
        bool found; /* the rank at the other end runs Weft, and knows that this one does */
    } edges[TREE_EDGE_LIMIT];
    int count;
    int child_count;
};

/* No edge is found yet. */
struct tree tree_of(int rank, int size);

/* Whether the edge to the parent is found. */
bool tree_has_parent(const struct tree *tree);

/* Returns whether every edge of the whole tree is found, and all ranks have this fingerprint. Every
 * rank gets the same answer. Messages go only along found edges, and all are received before this
 * returns. If the edges were `assumed` rather than checked, a long wait gives a warning. */
bool tree_vote(const struct tree *tree, uint64_t fingerprint, bool assumed);

#endif
