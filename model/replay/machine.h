/* The simulated cluster: which jobs run where, how fast, and when each ends. */
#ifndef WEFT_MODEL_REPLAY_MACHINE_H
#define WEFT_MODEL_REPLAY_MACHINE_H

#include "model/replay/mind.h"

/* A job that is running. Its tenant's job_id is its place in the trace. A compact job stands on
 * the floor as a spread one, since either keeps its nodes to itself. */
struct runner {
    struct tenant tenant;
    int lane;
    double speed;   /* against compact */
    double end_s;   /* at that speed */
    double limit_s; /* when the scheduler expects it to be gone */
    int nodes[];
};

/* Running jobs, with the earliest last, so that it is cheap to take. */
struct timeline {
    struct moment {
        double time_s;
        struct runner *runner;
    } * moments;
    int count;
};

struct machine {
    const struct replay_setup *setup;
    struct replay_outcome *outcomes;
    struct mind *mind;
    struct floor *floor;
    double now_s;
    struct runner **runners; /* by job; NULL unless it runs */
    struct timeline ends, limits;
    struct census census; /* jobs are added when submitted */
    int empty_nodes;
    int open_lanes[LANE_COUNT];       /* free ones, beside a striped job */
    const struct tenant **neighbours; /* room for any job's, twice */
};

struct machine *machine_create(const struct replay_setup *setup, struct replay_outcome *outcomes);
void machine_destroy(struct machine *machine);

/* Returns -1 if memory is short, or a lane is taken. */
int machine_start(struct machine *machine, const struct tenant *tenant, const int *nodes, int lane);

/* INFINITY if nothing runs. */
double machine_next_end_s(const struct machine *machine);

/* Moves the clock on, no further than the next end, and ends the jobs that are due. */
void machine_advance(struct machine *machine, double now_s);

#endif
