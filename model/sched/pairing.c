#include "model/sched/pairing.h"

#include <math.h>
#include <stddef.h>

#include "common/util/array.h"
#include "model/sched/lane_map_private.h"
#include "model/sched/layout_choice.h"

#define MIN_DEFERRAL_GAIN 0.01 /* the least gain in mean speed-up for which a job is deferred */
#define STALL_S 120            /* several rounds of backfill */

const struct pairing_policy pairing_default_policy = {
    .max_slowdown_pct = 20,
    .share = SHARE_ANYONE,
    .max_defer_s = 600,
};

const char *const pairing_reason_names[REASON_COUNT] = {
    [REASON_NONE] = "none",
    [REASON_NO_LANES] = "no-lanes",
    [REASON_SPREAD] = "spread",
    [REASON_OWNER] = "owner",
    [REASON_LANE_KIND] = "lane-kind",
    [REASON_PROTECTION] = "promise",
    [REASON_SLOWDOWN] = "slowdown",
    [REASON_LARGER_PARTNER] = "larger-partner",
    [REASON_BETTER_PARTNER] = "better-partner",
};

static struct speedup_estimate predict_from_profiles(const void *context,
                                                     const struct application *app,
                                                     const struct application *partner)
{
    return profiles_predict(context, app, partner);
}

static enum job_class class_from_profiles(const void *context, const struct application *app)
{
    return profiles_traits(context, app).class;
}

struct speedup_model speedup_model_of_profiles(const struct profiles *profiles)
{
    return (struct speedup_model){profiles, predict_from_profiles, class_from_profiles};
}

/* Who may share a node */

static bool owners_may_share(const struct pairing_policy *policy, const struct sched_job *a,
                             const struct sched_job *b)
{
    if (a->label != b->label || (policy->share == SHARE_ACCOUNT && a->account != b->account))
        return false;
    return a->uid == b->uid ||
           !(policy->share == SHARE_USER || a->own_user_only || b->own_user_only);
}

/* Two memory-bound jobs, or two runs of one program, are expected to gain nothing from each other.
 * They are still better off together than waiting beside an idle lane. */
static bool are_alike(const struct speedup_model *model, const struct application *a,
                      const struct application *b)
{
    enum job_class first = model->class_of(model->context, a);
    return first == model->class_of(model->context, b) &&
           (first == CLASS_MEMORY || a->program == b->program);
}

/* The share of its time that a partner keeps while `job` meets its protection target. An estimate
 * from classes is too rough to reject a partner for, and the node enforces the target anyway. */
static double share_left(const struct speedup_model *model, const struct sched_job *job,
                         struct speedup_estimate beside_partner)
{
    if (job->protect_pct <= 0 || !beside_partner.measured)
        return 1;
    double alone = model->predict(model->context, &job->app, NULL).speedup;
    double loss_pct = 100 * (1 - beside_partner.speedup / alone);
    return loss_pct > job->protect_pct ? job->protect_pct / loss_pct : 1;
}

/* A whole job runs at the speed that its worst partner allows. A small job can therefore cost a
 * large partner more work than it does itself. */
static bool slows_larger_partner(const struct pairing *pairing, const struct sched_job *job,
                                 const struct sched_job *partner, const struct pair_rating *rating)
{
    if (partner->nodes <= job->nodes)
        return false;
    const struct speedup_model *model = &pairing->model;
    double break_even =
        rating->partner_speedup + rating->speedup * job->nodes / (partner->nodes - job->nodes);
    if (model->predict(model->context, &partner->app, NULL).speedup <= break_even)
        return false;
    const struct running_job *running = id_map_get(&pairing->lane_map->by_job, partner->job_id);
    for (int i = 0; running && i < running->partner_count; i++) {
        const struct application *other = &running->partners[i]->job.app;
        if (model->predict(model->context, &partner->app, other).speedup <= break_even)
            return false;
    }
    return true;
}

struct pair_rating pairing_rate(const struct pairing *pairing, const struct sched_job *job,
                                const struct sched_job *partner)
{
    if (job->spread || partner->spread)
        return (struct pair_rating){.reason = REASON_SPREAD};
    if (!owners_may_share(pairing->policy, job, partner))
        return (struct pair_rating){.reason = REASON_OWNER};
    if (job->isolate != partner->isolate)
        return (struct pair_rating){.reason = REASON_LANE_KIND};
    /* A protection target is met by throttling the partner, so only one job may have one, and
     * its partner must have asked to share. */
    if ((job->protect_pct > 0 && (partner->protect_pct > 0 || partner->by_default)) ||
        (partner->protect_pct > 0 && job->by_default))
        return (struct pair_rating){.reason = REASON_PROTECTION};

    const struct speedup_model *model = &pairing->model;
    struct speedup_estimate own = model->predict(model->context, &job->app, &partner->app);
    struct speedup_estimate other = model->predict(model->context, &partner->app, &job->app);
    double own_share = share_left(model, partner, other);
    double partner_share = share_left(model, job, own);
    if (own_share < partner->min_share || partner_share < job->min_share)
        return (struct pair_rating){.reason = REASON_PROTECTION};

    struct pair_rating rating = {.speedup = own.speedup * own_share,
                                 .partner_speedup = other.speedup * partner_share};
    if (!own.measured || !other.measured || own.speedup + other.speedup <= 2)
        rating.last_resort = are_alike(model, &job->app, &partner->app);
    if (MIN(rating.speedup, rating.partner_speedup) < 1 - pairing->policy->max_slowdown_pct / 100)
        rating.reason = REASON_SLOWDOWN;
    if (!rating.reason && other.measured && slows_larger_partner(pairing, job, partner, &rating))
        rating.reason = REASON_LARGER_PARTNER;
    return rating;
}

/* Deferral */

static double joint_speedup(const struct speedup_model *model, const struct sched_job *a,
                            const struct sched_job *b)
{
    return (model->predict(model->context, &a->app, &b->app).speedup +
            model->predict(model->context, &b->app, &a->app).speedup) /
           2;
}

/* The job being decided, the jobs behind it, and a cache of their joint speed-ups. */
struct lookahead {
    const struct speedup_model *model;
    int count;
    const struct sched_job *jobs[1 + PAIRING_LOOKAHEAD];
    double joint[1 + PAIRING_LOOKAHEAD][1 + PAIRING_LOOKAHEAD]; /* 0 until computed */
};

/* How much better one of those jobs does beside `partner` than beside the partners that it may get
 * later. Ranking by joint speed-up alone would use up the jobs that suit every partner, and leave
 * the rest to be paired with each other. */
static double advantage(struct lookahead *lookahead, int job, const struct sched_job *partner)
{
    double usual = 0;
    for (int other = 0; other < lookahead->count; other++) {
        double *joint = &lookahead->joint[MIN(job, other)][MAX(job, other)];
        if (*joint == 0)
            *joint = joint_speedup(lookahead->model, lookahead->jobs[job], lookahead->jobs[other]);
        usual += *joint / lookahead->count;
    }
    return joint_speedup(lookahead->model, lookahead->jobs[job], partner) - usual;
}

/* The number of jobs directly behind this one that have its size. A job of another size would take
 * only some of the lanes, or reserve their nodes, and deferring would then gain nothing. */
static int count_same_size(const struct pairing_request *request)
{
    int count = 0;
    while (count < MIN(request->next_count, PAIRING_LOOKAHEAD) &&
           request->next_jobs[count]->nodes == request->job->nodes)
        count++;
    return count;
}

/* A later job that would make better use of the lanes beside `partner`, or NULL. */
static const struct sched_job *find_better_job(const struct pairing *pairing,
                                               const struct pairing_request *request,
                                               const struct sched_job *partner)
{
    int same_size = count_same_size(request);
    if (same_size == 0)
        return NULL;
    struct lookahead lookahead = {&pairing->model, .count = 1, .jobs = {request->job}};
    for (int i = 0; i < MIN(request->next_count, PAIRING_LOOKAHEAD); i++)
        lookahead.jobs[lookahead.count++] = request->next_jobs[i];
    double threshold = advantage(&lookahead, 0, partner) + MIN_DEFERRAL_GAIN;
    for (int i = 1; i <= same_size; i++)
        if (advantage(&lookahead, i, partner) > threshold &&
            !pairing_rate(pairing, lookahead.jobs[i], partner).reason)
            return lookahead.jobs[i];
    return NULL;
}

/* Whether a later job may have the lanes beside `partner`, which this job may not. */
static bool has_substitute(const struct pairing *pairing, const struct pairing_request *request,
                           const struct sched_job *partner)
{
    int count = partner->nodes >= request->job->nodes ? count_same_size(request) : 0;
    for (int i = 0; i < count; i++)
        if (!pairing_rate(pairing, request->next_jobs[i], partner).reason)
            return true;
    return false;
}

/* A job that left the choice to Weft must not start later for it. So it gives up no more time than
 * striping has moved the whole queue forward. */
static double deferral_limit_s(const struct pairing *pairing, const struct pairing_request *request)
{
    double limit_s = pairing->policy->max_defer_s;
    if (!request->job->automatic)
        return limit_s;
    return MIN(limit_s, pairing->yield->credit_node_s / request->load.nodes);
}

/* Deferral ends permanently when its time is up, when enough other jobs have started, or when no
 * job has taken the lanes for STALL_S. */
static bool may_defer(const struct pairing *pairing, const struct pairing_request *request)
{
    struct deferral *deferral = request->deferral;
    uint64_t starts = pairing->lane_map->starts;
    double limit_s = deferral_limit_s(pairing, request);
    if (!deferral || limit_s <= 0)
        return false;
    if (deferral->started)
        deferral->expired |=
            request->now_s - deferral->first_s >= limit_s ||
            starts - deferral->first_starts >= PAIRING_MAX_OVERTAKES ||
            (starts == deferral->latest_starts && request->now_s - deferral->latest_s >= STALL_S);
    return !deferral->expired;
}

static void record_deferral(struct deferral *deferral, uint64_t starts, double now_s)
{
    if (!deferral->started) {
        *deferral = (struct deferral){
            true, false, now_s, now_s, starts, starts, deferral->more_nodes_until_s};
    } else if (starts != deferral->latest_starts) {
        deferral->latest_s = now_s;
        deferral->latest_starts = starts;
    }
}

/* The decision */

/* A waiting job reserves whole nodes, which would keep the lanes that it cannot use empty. So it is
 * deferred instead if a later job can use them. */
static struct decision decide_to_wait(const struct pairing *pairing,
                                      const struct pairing_request *request,
                                      const struct node_search *search)
{
    if (!search->rejected)
        return (struct decision){.action = PAIRING_WAIT, .reason = REASON_NO_LANES};
    bool defers = may_defer(pairing, request) && has_substitute(pairing, request, search->rejected);
    if (defers)
        record_deferral(request->deferral, pairing->lane_map->starts, request->now_s);
    return (struct decision){.action = defers ? PAIRING_DEFER : PAIRING_WAIT,
                             .reason = search->reason,
                             .other_job = search->rejected->job_id};
}

static struct decision decide_to_start(const struct pairing *pairing,
                                       const struct pairing_request *request,
                                       const struct node_search *search)
{
    int nodes = request->job->nodes;
    /* If enough nodes are empty, the later job can start too, and deferring is pointless. */
    if (search->partner && may_defer(pairing, request)) {
        const struct sched_job *next_job = find_better_job(pairing, request, search->partner);
        if (next_job &&
            node_search_empty(pairing->lane_map, request, 0, true, nodes, NULL) < nodes) {
            record_deferral(request->deferral, pairing->lane_map->starts, request->now_s);
            return (struct decision){.action = PAIRING_DEFER,
                                     .reason = REASON_BETTER_PARTNER,
                                     .other_job = next_job->job_id};
        }
    }
    return (struct decision){.action = PAIRING_START,
                             .other_job = search->partner ? search->partner->job_id : 0,
                             .lane = search->lane,
                             .speedup = search->speedup};
}

static bool waits_for_more_nodes(const struct pairing *pairing,
                                 const struct pairing_request *request)
{
    struct deferral *deferral = request->deferral;
    if (!deferral || !layout_needs_more_nodes(pairing, request))
        return false;
    if (deferral->more_nodes_until_s == 0)
        deferral->more_nodes_until_s = request->now_s + deferral_limit_s(pairing, request);
    return request->now_s < deferral->more_nodes_until_s;
}

static struct decision decide_layout(const struct pairing *pairing,
                                     const struct pairing_request *request, int *nodes)
{
    const struct decision compact = {.action = PAIRING_COMPACT};
    if (!layout_allows_lane(pairing, request))
        return compact;
    struct node_search search = node_search_lane(pairing, request, nodes);
    int needed = request->job->nodes / LANE_COUNT;
    bool fits = node_search_empty(pairing->lane_map, request, 0, true, needed, NULL) == needed;
    if (search.found == request->job->nodes)
        return layout_prefers_lane(pairing, request, &search, fits)
                   ? decide_to_start(pairing, request, &search)
                   : compact;
    if (fits && waits_for_more_nodes(pairing, request))
        return (struct decision){.action = PAIRING_WAIT, .reason = REASON_NO_LANES};
    struct decision wait = fits ? compact : decide_to_wait(pairing, request, &search);
    return wait.action == PAIRING_DEFER ? wait : compact;
}

struct decision pairing_decide(const struct pairing *pairing, const struct pairing_request *request,
                               int *nodes)
{
    if (request->job->automatic)
        return decide_layout(pairing, request, nodes);
    struct node_search search = node_search_lane(pairing, request, nodes);
    return search.found < request->job->nodes ? decide_to_wait(pairing, request, &search)
                                              : decide_to_start(pairing, request, &search);
}

bool pairing_stands_aside(const struct sched_job *job, const struct decision *decision)
{
    return decision->reason == REASON_BETTER_PARTNER ||
           (job->automatic && decision->action == PAIRING_WAIT);
}
