#include "model/sched/layout_choice.h"

#include "common/util/array.h"
#include "model/sched/lane_map_private.h"

/* Trials hold this share of the lanes, or one pair's if that is more. One trial spans at most the
 * second share of the nodes, or two nodes. */
#define TRIAL_LANE_SHARE 0.125
#define TRIAL_NODE_SHARE 0.25
/* In a shorter queue, the jobs that a trial reorders lose more than the trial is worth. */
#define TRIAL_QUEUE 32

/* The least speed-ups for which a job takes empty nodes, and lanes that are idle already. */
#define MIN_GAIN_ON_EMPTY 1.05
#define MIN_GAIN_ON_IDLE_LANES 1.03

/* The share of the nodes that a job without a partner must leave idle for the next arrivals. */
#define SPARE_SHARE 0.1
#define TRIAL_SPARE_SHARE 0.25

bool layout_allows_lane(const struct pairing *pairing, const struct pairing_request *request)
{
    const struct demand *demand = &pairing->lane_map->demand;
    int lanes = request->job->nodes, nodes = request->load.nodes;
    /* A job too wide to be striped needs whole nodes, and a shared node frees only when both of its
     * jobs have ended. Only a busy cluster gains enough to make up for that delay. */
    if (LANE_COUNT * demand->widest_waiting > nodes && demand_is_light(demand))
        return false;
    if (pairing->yield->enabled)
        return true;
    int waiting = request->load.waiting_jobs;
    return (waiting == 0 || waiting >= TRIAL_QUEUE) &&
           yield_allows_trial(pairing->yield, nodes, request->now_s) &&
           (lanes <= TRIAL_NODE_SHARE * nodes || lanes == LANE_COUNT) &&
           pairing->lane_map->auto_lanes + lanes <=
               LANE_COUNT * MAX(TRIAL_LANE_SHARE * nodes, lanes);
}

/* A trial needs no expected gain: its purpose is to find out. */
static double min_speedup(const struct pairing *pairing, double when_enabled)
{
    return pairing->yield->enabled ? when_enabled : 1;
}

/* Whether waiting jobs that would gain beside this one can fill `lanes` lanes. */
static bool partners_are_waiting(const struct pairing *pairing,
                                 const struct pairing_request *request, int lanes)
{
    int filled = 0;
    for (int i = 0; i < request->next_count && filled < lanes; i++) {
        const struct sched_job *next = request->next_jobs[i];
        if (next->nodes > lanes)
            continue;
        struct pair_rating rating = pairing_rate(pairing, next, request->job);
        if (!rating.reason &&
            (rating.speedup + rating.partner_speedup) / 2 > min_speedup(pairing, MIN_GAIN_ON_EMPTY))
            filled += next->nodes;
    }
    return filled >= lanes;
}

static bool gains_on_idle_nodes(const struct pairing *pairing,
                                const struct pairing_request *request, int empty_nodes)
{
    const struct speedup_model *model = &pairing->model;
    double spare_share = pairing->yield->enabled ? SPARE_SHARE : TRIAL_SPARE_SHARE;
    return demand_is_light(&pairing->lane_map->demand) &&
           request->load.idle_nodes - empty_nodes >= spare_share * request->load.nodes &&
           model->predict(model->context, &request->job->app, NULL).speedup > MIN_GAIN_ON_EMPTY;
}

bool layout_prefers_lane(const struct pairing *pairing, const struct pairing_request *request,
                         const struct node_search *search, bool fits_compact)
{
    if (search->partner && fits_compact &&
        search->joint_speedup <= min_speedup(pairing, MIN_GAIN_ON_IDLE_LANES))
        return false;
    if (search->empty_nodes == 0)
        return true;
    if (request->load.waiting_jobs > 0)
        return partners_are_waiting(pairing, request, search->empty_nodes);
    /* On no more empty nodes than it would take as written, it leaves no more lanes idle than it
     * fills. */
    return search->empty_nodes <= request->job->nodes / LANE_COUNT ||
           gains_on_idle_nodes(pairing, request, search->empty_nodes);
}

bool layout_needs_more_nodes(const struct pairing *pairing, const struct pairing_request *request)
{
    if (!pairing->yield->enabled || request->next_count < PAIRING_LOOKAHEAD)
        return false;
    for (int i = 0; i < request->next_count; i++)
        if (request->next_jobs[i]->nodes != request->job->nodes)
            return false;
    return request->load.idle_nodes < request->job->nodes;
}
