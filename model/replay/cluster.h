/* The simulated cluster: which jobs run where, how fast, and when each ends. */
#ifndef WEFT_MODEL_REPLAY_CLUSTER_H
#define WEFT_MODEL_REPLAY_CLUSTER_H

#include "model/replay/predictor.h"

/* A running job. Its job_id is its index in the trace. A compact job is entered in the lane map as
 * a spread one, because both keep their nodes to themselves. */
struct sim_job {
    struct sched_job job;
    int lane;
    double speed;   /* relative to compact */
    double end_s;   /* at that speed */
    double limit_s; /* when its time limit expires */
    int nodes[];
};

/* Running jobs by time, with the earliest last, so that it is cheap to remove. */
struct event_list {
    struct event {
        double time_s;
        struct sim_job *running;
    } * events;
    int count;
};

/* A node that holds jobs smaller than a node. In the lane map and in `limits`, one placeholder job
 * stands for all of them, with the latest of their time limits. */
struct packed_node {
    struct sim_job *placeholder; /* NULL unless the node is packed */
    int free_cpus;
};

struct cluster {
    const struct replay_setup *setup;
    struct replay_outcome *outcomes;
    struct predictor *predictor;
    struct lane_map *lane_map;
    double now_s;
    struct sim_job **running; /* by job; NULL unless it runs */
    struct event_list ends, limits;
    struct yield yield;
    struct packed_node *packed; /* by node */
    int packed_free_cpus;       /* on all of them */
    int empty_nodes;
    int open_lanes[LANE_COUNT];        /* free ones, beside a striped job */
    const struct sched_job **partners; /* scratch space for two lists of partners */
};

struct cluster *cluster_create(const struct replay_setup *setup, struct replay_outcome *outcomes);
void cluster_destroy(struct cluster *cluster);

/* Returns -1 if out of memory, or if a lane is taken. */
int cluster_start(struct cluster *cluster, const struct sched_job *job, const int *nodes, int lane);

/* Starts a job smaller than a node, on a node that is empty or packed and has room for it. */
int cluster_start_packed(struct cluster *cluster, const struct sched_job *job, int node);

/* INFINITY if nothing runs. */
double cluster_next_end_s(const struct cluster *cluster);

/* Advances the clock, which must not pass the next end, and ends the jobs that are due. */
void cluster_advance(struct cluster *cluster, double now_s);

#endif
