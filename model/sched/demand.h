/* The demand for nodes over time, as the choice of layout needs it. */
#ifndef WEFT_MODEL_SCHED_DEMAND_H
#define WEFT_MODEL_SCHED_DEMAND_H

#include <stdbool.h>

/* Zero-initialise it. The state holds from `updated_s` until the next update. */
struct demand {
    bool lanes_wanted;  /* a waiting job would fit if the idle lanes were whole nodes */
    int widest_waiting; /* in nodes */
    double free_share;  /* of the cluster, counting idle lanes */
    double updated_s;
    double wanted_s;           /* the total time for which lanes were wanted */
    double free_s, observed_s; /* fading sums, for the mean free share */
};

/* `free_nodes` is `idle_nodes` plus half of the idle lanes. */
void demand_update(struct demand *demand, int cluster_nodes, int idle_nodes, int free_nodes,
                   const int *waiting_nodes, int count, double now_s);

double demand_wanted_s(const struct demand *demand, double now_s);

/* Whether a good part of the cluster has been free over the last days. Where that is not so,
 * nodes that are idle now will soon be needed. */
bool demand_is_light(const struct demand *demand);

#endif
