/* Finding nodes for a job that takes a lane. Only model/pairing.c calls this. */
#ifndef WEFT_MODEL_SEATING_H
#define WEFT_MODEL_SEATING_H

#include "model/pairing.h"

/* What two jobs would make of each other. */
struct match {
    enum objection objection;
    bool last_resort;     /* allowed, but only where there is no other place */
    double own, partners; /* the speed-ups */
};
struct match match_judge(const struct pairing *pairing, const struct tenant *job,
                         const struct tenant *neighbour);

struct seating {
    int lane;
    int found;                    /* nodes; the job fits if they are all that it needs */
    int empty_nodes;              /* among them */
    double speedup;               /* of the job, beside its worst neighbour */
    double merit;                 /* for comparing the lanes */
    const struct tenant *partner; /* with which it shares most nodes, or NULL */
    const struct tenant *refused; /* a neighbour that stood in the way, or NULL */
    enum objection objection;     /* to that one */
};

/* The best nodes on the better lane: beside good partners first, then on empty nodes. */
struct seating seating_find(const struct pairing *pairing, const struct pairing_request *request,
                            int *nodes);

/* Lists up to `wanted` nodes that are wholly free, or only counts them if `nodes` is NULL. */
int seating_find_whole(const struct floor *floor, const struct pairing_request *request, int wanted,
                       int *nodes);

#endif
