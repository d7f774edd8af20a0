/* The simulated cluster: which jobs run where, how fast, and when each ends. */
#ifndef WEFT_MODEL_REPLAY_CLUSTER_H
#define WEFT_MODEL_REPLAY_CLUSTER_H

#include "model/replay/predictor.h"

/* A job that is running. Its tenant's job_id is its place in the trace. A compact job stands on
 * the floor as a spread one, since either keeps its nodes to itself. */
struct sim_job {
    struct sched_job job;
    int lane;
    double speed;   /* against compact */
    double end_s;   /* at that speed */
    double limit_s; /* when the scheduler expects it to be gone */
    int nodes[];
};

/* Running jobs, with the earliest last, so that it is cheap to take. */
struct event_list {
    struct event {
        double time_s;
        struct sim_job *running;
    } * events;
    int count;
};

struct cluster {
    const struct replay_setup *setup;
    struct replay_outcome *outcomes;
    struct predictor *predictor;
    struct lane_map *lane_map;
    double now_s;
    struct sim_job **running; /* by job; NULL unless it runs */
    struct event_list ends, limits;
    struct partition_load load; /* jobs are added when submitted */
    int empty_nodes;
    int open_lanes[LANE_COUNT];        /* free ones, beside a striped job */
    const struct sched_job **partners; /* room for any job's, twice */
};

struct cluster *cluster_create(const struct replay_setup *setup, struct replay_outcome *outcomes);
void cluster_destroy(struct cluster *cluster);

/* Returns -1 if memory is short, or a lane is taken. */
int cluster_start(struct cluster *cluster, const struct sched_job *job, const int *nodes, int lane);

/* INFINITY if nothing runs. */
double cluster_next_end_s(const struct cluster *cluster);

/* Moves the clock on, no further than the next end, and ends the jobs that are due. */
void cluster_advance(struct cluster *cluster, double now_s);

#endif
