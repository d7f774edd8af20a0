/* Finding nodes for a job that takes a lane. Only model/sched/pairing.c calls this. */
#ifndef WEFT_MODEL_SCHED_NODE_SEARCH_H
#define WEFT_MODEL_SCHED_NODE_SEARCH_H

#include "model/sched/pairing.h"

struct node_search {
    int lane;
    int found;       /* the number of nodes; the job fits if that is all it needs */
    int empty_nodes; /* among them */
    double
        joint_speedup; /* the mean of the job's and its partners' speed-ups, on the shared nodes */
    double speedup;    /* of the job, beside its worst partner */
    double score;      /* for comparing the lanes */
    const struct sched_job *partner;  /* the job with which it shares most nodes, or NULL */
    const struct sched_job *rejected; /* a job that was not allowed as a partner, or NULL */
    enum pairing_reason reason;       /* why it was not */
};

/* The best nodes on the better lane: beside good partners first, then on empty nodes. */
struct node_search node_search_lane(const struct pairing *pairing,
                                    const struct pairing_request *request, int *nodes);

/* Lists up to `wanted` empty nodes that request->usable() accepts with `lane` and `whole`, or only
 * counts them if `nodes` is NULL. */
int node_search_empty(const struct lane_map *lane_map, const struct pairing_request *request,
                      int lane, bool whole, int wanted, int *nodes);

#endif
