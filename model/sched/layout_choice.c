#include "model/sched/layout_choice.h"

#include "model/sched/lane_map_private.h"

/* Trials hold at most this share of the lanes, and one trial spans at most this share of nodes. */
#define TRIAL_LANE_SHARE 0.125
#define TRIAL_NODE_SHARE 0.125

/* With no partner in sight, a job takes empty nodes only for this gain, and only if this share of
 * the nodes stays idle for the jobs that arrive meanwhile. */
#define MIN_GAIN_ALONE 1.05
#define SPARE_SHARE 0.1
#define TRIAL_SPARE_SHARE 0.25

/* The share of a job's empty nodes whose other lane the jobs behind it must be able to fill. */
#define FILLED_SHARE 1.0
#define MIN_JOINT 1.0
#define ALONE_H 1e9

bool layout_allows_lane(const struct pairing *pairing, const struct pairing_request *request)
{
    int lanes = request->job->nodes, nodes = request->load.nodes;
    if (pairing->yield->enabled)
        return true;
    return yield_allows_trial(pairing->yield, nodes, request->now_s) &&
           (lanes <= TRIAL_NODE_SHARE * nodes || lanes == LANE_COUNT) &&
           pairing->lane_map->auto_lanes + lanes <= TRIAL_LANE_SHARE * LANE_COUNT * nodes;
}

/* Whether waiting jobs that would gain beside this one can fill `lanes` lanes. */
static bool partners_are_waiting(const struct pairing *pairing,
                                 const struct pairing_request *request, int lanes)
{
    int filled = 0;
    for (int i = 0; i < request->next_count && filled < FILLED_SHARE * lanes; i++) {
        const struct sched_job *next = request->next_jobs[i];
        if (next->nodes > lanes)
            continue;
        struct pair_rating rating = pairing_rate(pairing, next, request->job);
        if (!rating.reason && (rating.speedup + rating.partner_speedup) / 2 > MIN_JOINT)
            filled += next->nodes;
    }
    return filled >= FILLED_SHARE * lanes;
}

static bool gains_on_idle_nodes(const struct pairing *pairing,
                                const struct pairing_request *request, int empty_nodes)
{
    const struct speedup_model *model = &pairing->model;
    double spare_share = pairing->yield->enabled ? SPARE_SHARE : TRIAL_SPARE_SHARE;
    return request->job->time_limit_s <= ALONE_H * 3600 &&
           request->load.idle_nodes - empty_nodes >= spare_share * request->load.nodes &&
           model->predict(model->context, &request->job->app, NULL).speedup > MIN_GAIN_ALONE;
}

bool layout_prefers_lane(const struct pairing *pairing, const struct pairing_request *request,
                         const struct node_search *search, bool fits_compact)
{
    if (search->partner && fits_compact && search->joint_speedup <= MIN_JOINT)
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
