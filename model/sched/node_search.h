/* Finding nodes for a job that takes a lane. Only model/sched/pairing.c calls this. */
#ifndef WEFT_MODEL_SCHED_NODE_SEARCH_H
#define WEFT_MODEL_SCHED_NODE_SEARCH_H

#include "model/sched/pairing.h"

/* What two jobs would make of each other. */
struct pair_rating {
    enum pairing_reason reason;
    bool last_resort; /* allowed, but only where there is no other place */
    double speedup, partner_speedup;
};
struct pair_rating pairing_rate(const struct pairing *pairing, const struct sched_job *job,
                                const struct sched_job *partner);

struct node_search {
    int lane;
    int found;                        /* nodes; the job fits if they are all that it needs */
    int empty_nodes;                  /* among them */
    double speedup;                   /* of the job, beside its worst neighbour */
    double score;                     /* for comparing the lanes */
    const struct sched_job *partner;  /* with which it shares most nodes, or NULL */
    const struct sched_job *rejected; /* a neighbour that stood in the way, or NULL */
    enum pairing_reason reason;       /* to that one */
};

/* The best nodes on the better lane: beside good partners first, then on empty nodes. */
struct node_search node_search_lane(const struct pairing *pairing,
                                    const struct pairing_request *request, int *nodes);

/* Lists up to `wanted` nodes that are wholly free, or only counts them if `nodes` is NULL. */
int node_search_whole(const struct lane_map *lane_map, const struct pairing_request *request,
                      int wanted, int *nodes);

#endif
