/* The lanes of a node, as bitmaps of Slurm's core numbers. */
#ifndef WEFT_SELECTOR_SHARED_GEOMETRY_H
#define WEFT_SELECTOR_SHARED_GEOMETRY_H

#include "selector/compat/compat.h"

#include "common/comment/job_state.h"
#include "model/affinity/lanes.h"

/* The socket is the only domain that Slurm knows, so an isolated lane is every second socket. */
enum lane_kind {
    LANES_OF_CORES,
    LANES_OF_SOCKETS,
    LANE_KIND_COUNT
};

static inline enum lane_kind lane_kind_of(const struct job_state *state)
{
    return state->isolate ? LANES_OF_SOCKETS : LANES_OF_CORES;
}

struct lane {
    int width; /* in cores; 0 in both lanes of a node that cannot be split */
    bitstr_t *cores;
    bitstr_t *others;
};

/* Nodes with the same sockets and cores share one geometry. */
struct geometry {
    int sockets;
    int cores;
    int usable_cores;
    /* Copies of the node's bitmaps, or NULL. Lanes have only the cores that are in both. */
    bitstr_t *unspecialised; /* not kept for the system */
    bitstr_t *unrestricted;  /* not kept for jobs with GPUs */
    struct lane lanes[LANE_KIND_COUNT][LANE_COUNT];
    struct geometry *next;
};

/* Finds the node's geometry in the list, or adds it. */
const struct geometry *geometry_find(struct geometry **list, const node_record_t *node);
void geometry_destroy_all(struct geometry **list);

/* Whether the partition may use all of the node's CPUs. If MaxCPUsPerNode or MaxCPUsPerSocket holds
 * any back, two lanes do not fit, and the node has none in that partition. */
static inline bool geometry_fits_partition(const node_record_t *node,
                                           const part_record_t *partition)
{
    return !partition || (node->cpus_efctv <= partition->max_cpus_per_node &&
                          (uint32_t)node->cores * node->tpc <= MAX_CPUS_PER_SOCKET(partition));
}

#endif
