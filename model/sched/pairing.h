/* The choice of partners, used by both the select plugin and `weft replay`.
 *
 * A select plugin is asked about one job at a time, and cannot reorder the queue. A decision can
 * therefore only place the job, or defer it for a bounded time so that later jobs overtake it.
 */
#ifndef WEFT_MODEL_SCHED_PAIRING_H
#define WEFT_MODEL_SCHED_PAIRING_H

#include <stdbool.h>

#include "model/profile/profile.h"
#include "model/sched/lane_map.h"
#include "model/sched/yield.h"

#define PAIRING_LOOKAHEAD 16     /* later jobs that are compared with the one being decided */
#define PAIRING_MAX_OVERTAKES 64 /* jobs that may start while one job is deferred */

enum sharing_scope {
    SHARE_ANYONE,
    SHARE_ACCOUNT,
    SHARE_USER
};

struct pairing_policy {
    double max_slowdown_pct; /* of either job's speed on compact nodes */
    enum sharing_scope share;
    double max_defer_s; /* how long a job may be deferred; 0 keeps strictly to the queue order */
};
extern const struct pairing_policy pairing_default_policy;

/* The source of predictions: the profiles or, in a replay, a baseline to compare them with. */
struct speedup_model {
    const void *context;
    struct speedup_estimate (*predict)(const void *context, const struct application *app,
                                       const struct application *partner);
    enum job_class (*class_of)(const void *context, const struct application *app);
};
struct speedup_model speedup_model_of_profiles(const struct profiles *profiles);

struct pairing {
    const struct pairing_policy *policy;
    const struct lane_map *lane_map;
    struct speedup_model model;
    const struct yield *yield; /* may be NULL if no job is automatic */
};

/* Why two jobs may not share a node, or why a job does not start. */
enum pairing_reason {
    REASON_NONE,
    REASON_NO_LANES,
    REASON_SPREAD,
    REASON_OWNER,
    REASON_LANE_KIND,
    REASON_PROTECTION,
    REASON_SLOWDOWN,
    REASON_LARGER_PARTNER,
    REASON_BETTER_PARTNER,
    REASON_COUNT
};
/* One word each, such as "slowdown", for a job's comment or reason. */
extern const char *const pairing_reason_names[REASON_COUNT];

struct pair_rating {
    enum pairing_reason reason; /* REASON_NONE if the pair is allowed */
    bool last_resort;           /* allowed only if there is no other place */
    double speedup, partner_speedup;
};
struct pair_rating pairing_rate(const struct pairing *pairing, const struct sched_job *job,
                                const struct sched_job *partner);

/* The caller keeps one for each pending job, all zero at first. */
struct deferral {
    bool started;
    bool expired; /* the job may not be deferred again */
    double first_s, latest_s;
    uint64_t first_starts, latest_starts;
    double more_nodes_until_s; /* see layout_needs_more_nodes(); 0 until that wait begins */
};

/* The job's partition, for the choice of layout. The counts may be a second old. */
struct partition_load {
    int nodes;
    int idle_nodes;   /* on which no job runs */
    int waiting_jobs; /* other jobs of any kind that wait only for nodes */
};

struct pairing_request {
    const struct sched_job *job;
    double now_s;
    /* Whether Slurm would give the job this lane now, or the whole node if `whole`. It is called
     * only for lanes that are free in the lane map. */
    bool (*usable)(int node, int lane, bool whole, void *context);
    void *context;
    /* The next striped jobs that wait for the same nodes, in priority order. */
    const struct sched_job *const *next_jobs;
    int next_count;
    struct partition_load load;
    struct deferral *deferral; /* NULL forbids deferring the job */
};

enum pairing_action {
    PAIRING_START,  /* start on `lane` of the chosen nodes */
    PAIRING_DEFER,  /* do not start, and reserve nothing, so that later jobs can overtake */
    PAIRING_WAIT,   /* there is no place: wait, and reserve nodes as any job does */
    PAIRING_COMPACT /* treat this automatic job as an ordinary one, whether it starts or waits */
};

struct decision {
    enum pairing_action action;
    enum pairing_reason reason; /* for DEFER and WAIT */
    uint32_t other_job;         /* the main partner, or the job that `reason` refers to; or 0 */
    int lane;
    double speedup; /* expected, beside the worst partner */
};

/* Decides about one job. `nodes` has room for job->nodes numbers. Only *request->deferral is
 * changed, so the call may be repeated. */
struct decision pairing_decide(const struct pairing *pairing, const struct pairing_request *request,
                               int *nodes);

/* Whether the job could start now, and was told not to. Without a deferral, it would start. */
bool pairing_stands_aside(const struct sched_job *job, const struct decision *decision);

#endif
