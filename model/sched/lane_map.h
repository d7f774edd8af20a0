/* The lane map: which running job holds which lane of which node, and which partners each has had.
 *
 * It is updated as jobs start and end, so that a decision never has to scan the jobs. Nodes are
 * numbered from 0. A job has the same lane on all its nodes. Jobs that hold no lane need not be
 * entered.
 */
#ifndef WEFT_MODEL_SCHED_LANE_MAP_H
#define WEFT_MODEL_SCHED_LANE_MAP_H

#include <stdbool.h>
#include <stdint.h>

#include "model/affinity/lanes.h"
#include "model/profile/profile.h"

/* What pairing needs to know about a running or pending job. */
struct sched_job {
    uint32_t job_id;
    uint32_t uid;
    struct application app;
    uint64_t account;    /* any number that is equal for equal accounts */
    uint64_t label;      /* likewise for the MCS label, or 0; only equal labels share */
    bool own_user_only;  /* --exclusive=user */
    bool spread;         /* it keeps the other lane idle */
    bool automatic;      /* --stripe=auto: it may run as written, on half of `nodes`, instead */
    bool by_default;     /* weft_default made it automatic, so it may not be throttled */
    bool isolate;        /* its lane consists of whole domains, so its partners' must too */
    int nodes;           /* the number of nodes: twice the compact number, for a striped job */
    double time_limit_s; /* INFINITY if there is none */
    double protect_pct;  /* the protection target: the most that partners may slow it; or 0 */
    double min_share;    /* the least share of its time, 0 to 1, that a throttled partner keeps */
};

struct lane_map;

struct lane_map *lane_map_create(int node_count);
void lane_map_destroy(struct lane_map *lane_map);

/* Enters a job on `lane` of the job->nodes nodes in `nodes`. After a restart, `started_s` is before
 * `now_s`. Returns -1, and changes nothing, if a lane is held already or memory runs out. */
int lane_map_enter(struct lane_map *lane_map, const struct profiles *profiles,
                   const struct sched_job *job, const int *nodes, int lane, double started_s,
                   double now_s);

/* Removes a job, if it is there. Returns whether most of its run time was observed and free of
 * throttling, and if so fills in *exposure, which may be NULL. */
bool lane_map_leave(struct lane_map *lane_map, const struct profiles *profiles, uint32_t job_id,
                    double now_s, struct exposure *exposure);

/* The job on that lane, or NULL. */
const struct sched_job *lane_map_job(const struct lane_map *lane_map, int node, int lane);

/* Lists up to `room` of a job's current partners, and returns how many it has. */
int lane_map_partners(const struct lane_map *lane_map, uint32_t job_id,
                      const struct sched_job **partners, int room);

/* Idle lanes cost something only while a waiting job would fit if they were gathered into whole
 * nodes. Call this whenever the queue or the running jobs have changed. `waiting_nodes` has the
 * sizes, as written, of the first `count` jobs that wait for nodes. */
void lane_map_update_demand(struct lane_map *lane_map, int idle_nodes, const int *waiting_nodes,
                            int count, double now_s);

/* The node-seconds for which lanes beside the job have been idle at such a cost. */
double lane_map_idle_node_s(const struct lane_map *lane_map, uint32_t job_id, double now_s);

#endif
