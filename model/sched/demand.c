#include "model/sched/demand.h"

#include "common/util/array.h"

#define MEMORY_S (7 * 24 * 3600.0)
/* The average starts with this much time at full load, so that a quiet hour proves nothing. */
#define PRIOR_S (12 * 3600.0)
#define LIGHT_FREE_SHARE 0.25

double demand_wanted_s(const struct demand *demand, double now_s)
{
    return demand->wanted_s + demand->lanes_wanted * MAX(0, now_s - demand->updated_s);
}

void demand_update(struct demand *demand, int cluster_nodes, int idle_nodes, int free_nodes,
                   const int *waiting_nodes, int count, double now_s)
{
    double elapsed_s = demand->updated_s > 0 ? MAX(0, now_s - demand->updated_s) : 0;
    double kept = MEMORY_S / (MEMORY_S + elapsed_s);
    *demand = (struct demand){
        .free_share = (double)free_nodes / MAX(cluster_nodes, 1),
        .updated_s = now_s,
        .wanted_s = demand_wanted_s(demand, now_s),
        .free_s = kept * (demand->free_s + demand->free_share * elapsed_s),
        .observed_s = kept * (demand->observed_s + elapsed_s),
    };
    for (int i = 0; i < count; i++) {
        demand->lanes_wanted |= waiting_nodes[i] > idle_nodes && waiting_nodes[i] <= free_nodes;
        demand->widest_waiting = MAX(demand->widest_waiting, waiting_nodes[i]);
    }
}

bool demand_is_light(const struct demand *demand)
{
    return demand->free_s >= LIGHT_FREE_SHARE * (demand->observed_s + PRIOR_S);
}
