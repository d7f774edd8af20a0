/* The internals of the lane map, for the files of model/ that search it. */
#ifndef WEFT_MODEL_SCHED_LANE_MAP_PRIVATE_H
#define WEFT_MODEL_SCHED_LANE_MAP_PRIVATE_H

#include <sys/queue.h>

#include "common/util/id_map.h"
#include "model/sched/demand.h"
#include "model/sched/lane_map.h"

struct running_job {
    struct sched_job job;
    int lane;
    int *nodes;
    int open_nodes; /* the number on which the other lane is free */
    double started_s;
    double idle_node_s, wanted_s; /* the first is counted up to this demand_wanted_s() */
    TAILQ_ENTRY(running_job) open_link;

    struct running_job **partners;
    int partner_count, partner_room;

    /* Its partners up to `updated_s`. The shares are in seconds until the job ends. */
    struct exposure seconds;
    profile_id worst_partner; /* the current partner that slows it most, or 0 */
    bool throttled; /* it or a partner is protected, so its speed says nothing about its partners */
    double updated_s, alone_s;
};

struct lane_map {
    int node_count;
    struct running_job *(*holders)[LANE_COUNT];
    uint64_t *empty; /* a bit for each node on which neither lane is held */
    struct id_map by_job;
    /* The jobs that could take a partner on some node, by their own lane and newest first. */
    TAILQ_HEAD(running_job_list, running_job) open_jobs[LANE_COUNT];
    uint64_t starts;
    int auto_lanes; /* held by automatic jobs */
    int open_lanes; /* free ones, beside a striped job */
    struct demand demand;
};

/* The first node from `from` on where neither lane is held, or -1. */
int lane_map_next_empty(const struct lane_map *lane_map, int from);

#endif
