/* The inside of a floor, for the files of model/ that search it. */
#ifndef WEFT_MODEL_FLOOR_PRIVATE_H
#define WEFT_MODEL_FLOOR_PRIVATE_H

#include <sys/queue.h>

#include "model/floor.h"
#include "model/id_map.h"

struct resident {
    struct tenant tenant;
    int lane;
    int *nodes;
    int open_nodes; /* where the other lane is free */
    double started_s;
    TAILQ_ENTRY(resident) among_hosts;

    struct resident **neighbours;
    int neighbour_count, neighbour_room;

    /* Whom it has run beside, up to `noted_s`. Here the shares are still seconds. */
    struct exposure seconds;
    profile_id worst; /* of the present neighbours, or 0 */
    bool steered;     /* by a promise, so that its pace says nothing of its partners */
    double noted_s, alone_s;
    double grace_s, grace_rate; /* earned up to `noted_s`, and for each second since */
};

struct floor {
    int node_count;
    struct resident *(*holders)[LANE_COUNT];
    uint64_t *empty; /* a bit for each node on which neither lane is held */
    struct id_map by_job;
    /* By their own lane, and newest first: the residents that could take a partner somewhere. */
    TAILQ_HEAD(host_list, resident) hosts[LANE_COUNT];
    uint64_t starts;
};

/* The first node from `from` on where neither lane is held, or -1. */
int floor_next_empty(const struct floor *floor, int from);

#endif
