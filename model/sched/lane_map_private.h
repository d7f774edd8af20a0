/* The inside of a floor, for the files of model/ that search it. */
#ifndef WEFT_MODEL_SCHED_LANE_MAP_PRIVATE_H
#define WEFT_MODEL_SCHED_LANE_MAP_PRIVATE_H

#include <sys/queue.h>

#include "common/util/id_map.h"
#include "model/sched/lane_map.h"

struct running_job {
    struct sched_job job;
    int lane;
    int *nodes;
    int open_nodes; /* where the other lane is free */
    double started_s;
    TAILQ_ENTRY(running_job) open_link;

    struct running_job **partners;
    int partner_count, partner_room;

    /* Whom it has run beside, up to `noted_s`. Here the shares are still seconds. */
    struct exposure seconds;
    profile_id worst_partner; /* of the present neighbours, or 0 */
    bool throttled;           /* by a promise, so that its pace says nothing of its partners */
    double updated_s, alone_s;
    double extension_s, extension_rate; /* earned up to `noted_s`, and for each second since */
};

struct lane_map {
    int node_count;
    struct running_job *(*holders)[LANE_COUNT];
    uint64_t *empty; /* a bit for each node on which neither lane is held */
    struct id_map by_job;
    /* By their own lane, and newest first: the residents that could take a partner somewhere. */
    TAILQ_HEAD(running_job_list, running_job) open_jobs[LANE_COUNT];
    uint64_t starts;
};

/* The first node from `from` on where neither lane is held, or -1. */
int lane_map_next_empty(const struct lane_map *lane_map, int from);

#endif
