/* EASY backfill's one reservation: when and where the first job that waits can start. As in
 * Slurm, it is of whole nodes, even for a job that needs one lane of each. */
#ifndef WEFT_MODEL_REPLAY_RESERVATION_H
#define WEFT_MODEL_REPLAY_RESERVATION_H

#include "model/replay/cluster.h"

struct reservation {
    double start_s;
    /* How much of what is free now lies outside the reservation. */
    int spare_nodes;
    int spare_lanes[LANE_COUNT];

    struct node_marks *marks;
    long round;
    /* The nodes on which the job could have each lane, or the whole node, in order of time. */
    int *ready[LANE_COUNT + 1];
    int ready_count[LANE_COUNT + 1];
};

struct reservation *reservation_create(int nodes);
void reservation_destroy(struct reservation *reservation);

/* Replaces the reservation with one for `job`. */
void reservation_make(struct reservation *reservation, const struct cluster *cluster,
                      const struct pairing *pairing, const struct sched_job *job);

bool reservation_holds(const struct reservation *reservation, int node);

#endif
