#include "model/sched/pairing.h"

#include <math.h>
#include <stddef.h>

#include "common/util/array.h"
#include "model/sched/lane_map_private.h"
#include "model/sched/node_search.h"

#define WORTH_DEFERRING 0.01 /* the least gain in mean speed-up for which a job stands aside */
#define DEEP_QUEUE 4L        /* times the partition, in nodes asked for */
#define STALL_S 120          /* several rounds of backfill */

const struct pairing_policy pairing_default_policy = {
    .max_slowdown_pct = 20,
    .share = SHARE_ANYONE,
    .max_defer_s = 12 * 3600,
};

const char *const objection_names[OBJECTION_COUNT] = {
    [OBJECTION_NONE] = "none",
    [OBJECTION_NO_LANES] = "no-lanes",
    [OBJECTION_SPREAD] = "spread",
    [OBJECTION_OWNER] = "owner",
    [OBJECTION_LANE_KIND] = "lane-kind",
    [OBJECTION_PROMISE] = "promise",
    [OBJECTION_BOTH_MEMORY] = "both-memory",
    [OBJECTION_SAME_PROGRAM] = "same-program",
    [OBJECTION_SLOWDOWN] = "slowdown",
    [OBJECTION_DRAG] = "larger-partner",
    [OBJECTION_BETTER_PARTNER] = "better-partner",
};

static struct speedup_estimate forecast_from_profiles(const void *knowledge,
                                                      const struct application *app,
                                                      const struct application *partner)
{
    return profiles_predict(knowledge, app, partner);
}

static enum job_class class_from_profiles(const void *knowledge, const struct application *app)
{
    return profiles_traits(knowledge, app).class;
}

struct adviser adviser_of_profiles(const struct profiles *profiles)
{
    return (struct adviser){profiles, forecast_from_profiles, class_from_profiles};
}

/* Who may share a node */

static bool owners_agree(const struct pairing_policy *policy, const struct sched_job *a,
                         const struct sched_job *b)
{
    if (a->label != b->label || (policy->share == SHARE_ACCOUNT && a->account != b->account))
        return false;
    return a->uid == b->uid ||
           !(policy->share == SHARE_USER || a->own_user_only || b->own_user_only);
}

/* The rules of thumb that hold until a pair has been measured. */
static void apply_rules(const struct adviser *adviser, const struct application *a,
                        const struct application *b, struct match *match)
{
    enum job_class first = adviser->class_of(adviser->knowledge, a);
    enum job_class second = adviser->class_of(adviser->knowledge, b);
    if (first == CLASS_MEMORY && second == CLASS_MEMORY)
        match->objection = OBJECTION_BOTH_MEMORY;
    else if (a->program != b->program || first != second)
        return;
    else if (first == CLASS_UNKNOWN) /* a name may be all that they have in common */
        match->last_resort = true;
    else
        match->objection = OBJECTION_SAME_PROGRAM;
}

/* The share of its time that a partner can be left while `job` keeps its promise. A guess from
 * classes is too rough to refuse a partner for, and the node enforces the promise anyway. */
static double share_left(const struct adviser *adviser, const struct sched_job *job,
                         struct speedup_estimate beside_partner)
{
    if (job->protect_pct <= 0 || !beside_partner.measured)
        return 1;
    double alone = adviser->forecast(adviser->knowledge, &job->app, NULL).speedup;
    double loss_pct = 100 * (1 - beside_partner.speedup / alone);
    return loss_pct > job->protect_pct ? job->protect_pct / loss_pct : 1;
}

/* All of a job runs at the pace of its worst neighbour. So a small job beside a large one can
 * cost that more work than it does itself. */
static bool drags_down(const struct pairing *pairing, const struct sched_job *job,
                       const struct sched_job *host, const struct match *match)
{
    if (host->nodes <= job->nodes)
        return false;
    const struct adviser *adviser = &pairing->adviser;
    double break_even = match->partners + match->own * job->nodes / (host->nodes - job->nodes);
    if (adviser->forecast(adviser->knowledge, &host->app, NULL).speedup <= break_even)
        return false;
    const struct running_job *running = id_map_get(&pairing->lane_map->by_job, host->job_id);
    for (int i = 0; running && i < running->neighbour_count; i++) {
        const struct application *other = &running->neighbours[i]->sched_job.app;
        if (adviser->forecast(adviser->knowledge, &host->app, other).speedup <= break_even)
            return false;
    }
    return true;
}

struct match match_judge(const struct pairing *pairing, const struct sched_job *job,
                         const struct sched_job *neighbour)
{
    if (job->spread || neighbour->spread)
        return (struct match){.objection = OBJECTION_SPREAD};
    if (!owners_agree(pairing->policy, job, neighbour))
        return (struct match){.objection = OBJECTION_OWNER};
    if (job->isolate != neighbour->isolate)
        return (struct match){.objection = OBJECTION_LANE_KIND};
    /* A promise is kept at the partner's cost, so two cannot both be. */
    if (job->protect_pct > 0 && neighbour->protect_pct > 0)
        return (struct match){.objection = OBJECTION_PROMISE};

    const struct adviser *adviser = &pairing->adviser;
    struct speedup_estimate own = adviser->forecast(adviser->knowledge, &job->app, &neighbour->app);
    struct speedup_estimate other =
        adviser->forecast(adviser->knowledge, &neighbour->app, &job->app);
    double own_share = share_left(adviser, neighbour, other);
    double partners_share = share_left(adviser, job, own);
    if (own_share < neighbour->min_share || partners_share < job->min_share)
        return (struct match){.objection = OBJECTION_PROMISE};

    struct match match = {.own = own.speedup * own_share,
                          .partners = other.speedup * partners_share};
    if (!own.measured || !other.measured || own.speedup + other.speedup <= 2)
        apply_rules(adviser, &job->app, &neighbour->app, &match);
    if (!match.objection &&
        MIN(match.own, match.partners) < 1 - pairing->policy->max_slowdown_pct / 100)
        match.objection = OBJECTION_SLOWDOWN;
    if (!match.objection && other.measured && drags_down(pairing, job, neighbour, &match))
        match.objection = OBJECTION_DRAG;
    return match;
}

enum objection pairing_check(const struct pairing *pairing, const struct sched_job *job,
                             const struct sched_job *neighbour)
{
    return match_judge(pairing, job, neighbour).objection;
}

/* Standing aside */

static double joint_speedup(const struct adviser *adviser, const struct sched_job *a,
                            const struct sched_job *b)
{
    return (adviser->forecast(adviser->knowledge, &a->app, &b->app).speedup +
            adviser->forecast(adviser->knowledge, &b->app, &a->app).speedup) /
           2;
}

/* The job in question and its rivals, and their joint speed-ups as far as they were needed. */
struct field {
    const struct adviser *adviser;
    int count;
    const struct sched_job *jobs[1 + PAIRING_MAX_RIVALS];
    double joint[1 + PAIRING_MAX_RIVALS][1 + PAIRING_MAX_RIVALS]; /* 0 until then */
};

/* How much better one of them does with `host` than with the partners that it may get later. Going
 * by joint speed-up alone would use up the jobs that suit everybody, and leave the rest to each
 * other. */
static double advantage(struct field *field, int job, const struct sched_job *host)
{
    double usual = 0;
    for (int other = 0; other < field->count; other++) {
        double *joint = &field->joint[MIN(job, other)][MAX(job, other)];
        if (*joint == 0)
            *joint = joint_speedup(field->adviser, field->jobs[job], field->jobs[other]);
        usual += *joint / field->count;
    }
    return joint_speedup(field->adviser, field->jobs[job], host) - usual;
}

/* The rivals that the lanes would reach whole. A job of another size would take a part of them or
 * reserve their nodes, and then standing aside only costs a place in the queue. */
static int count_heirs(const struct pairing_request *request)
{
    int count = 0;
    while (count < MIN(request->rival_count, PAIRING_MAX_RIVALS) &&
           request->rivals[count]->nodes == request->job->nodes)
        count++;
    return count;
}

/* A waiting job that would make better use of the lanes beside `host`. */
static const struct sched_job *find_better_rival(const struct pairing *pairing,
                                                 const struct pairing_request *request,
                                                 const struct sched_job *host)
{
    int heirs = count_heirs(request);
    if (heirs == 0)
        return NULL;
    struct field field = {&pairing->adviser, .count = 1, .jobs = {request->job}};
    for (int i = 0; i < MIN(request->rival_count, PAIRING_MAX_RIVALS); i++)
        field.jobs[field.count++] = request->rivals[i];
    double bar = advantage(&field, 0, host) + WORTH_DEFERRING;
    for (int i = 1; i <= heirs; i++)
        if (advantage(&field, i, host) > bar && !pairing_check(pairing, field.jobs[i], host))
            return field.jobs[i];
    return NULL;
}

/* Whether a waiting job could have the lanes beside `host`, which this one may not. */
static bool has_stand_in(const struct pairing *pairing, const struct pairing_request *request,
                         const struct sched_job *host)
{
    int count = host->nodes >= request->job->nodes ? count_heirs(request) : 0;
    for (int i = 0; i < count; i++)
        if (!pairing_check(pairing, request->rivals[i], host))
            return true;
    return false;
}

/* Patience ends for good when the time is up, when enough others have started, or when the lanes
 * were offered and nobody came. */
static bool has_patience(const struct pairing *pairing, const struct pairing_request *request)
{
    struct deferral *deferral = request->deferral;
    uint64_t starts = pairing->lane_map->starts;
    if (!deferral || pairing->policy->max_defer_s <= 0)
        return false;
    if (deferral->begun)
        deferral->over |=
            request->now_s - deferral->first_s >= pairing->policy->max_defer_s ||
            starts - deferral->first_starts >= PAIRING_MAX_PASSES ||
            (starts == deferral->latest_starts && request->now_s - deferral->latest_s >= STALL_S);
    return !deferral->over;
}

static void stand_aside(struct deferral *deferral, uint64_t starts, double now_s)
{
    if (!deferral->begun) {
        *deferral = (struct deferral){true, false, now_s, now_s, starts, starts};
    } else if (starts != deferral->latest_starts) {
        deferral->latest_s = now_s;
        deferral->latest_starts = starts;
    }
}

/* The decision */

/* A job that waits reserves whole nodes, and would so keep the lanes that it refused empty. */
static struct decision turn_away(const struct pairing *pairing,
                                 const struct pairing_request *request,
                                 const struct node_search *place)
{
    if (!place->refused)
        return (struct decision){.verdict = VERDICT_WAIT, .objection = OBJECTION_NO_LANES};
    bool defers = has_patience(pairing, request) && has_stand_in(pairing, request, place->refused);
    if (defers)
        stand_aside(request->deferral, pairing->lane_map->starts, request->now_s);
    return (struct decision){.verdict = defers ? VERDICT_DEFER : VERDICT_WAIT,
                             .objection = place->objection,
                             .other_job = place->refused->job_id};
}

struct decision pairing_decide(const struct pairing *pairing, const struct pairing_request *request,
                               int *nodes)
{
    const struct sched_job *job = request->job;
    struct node_search place = node_search_lane(pairing, request, nodes);
    if (place.found < job->nodes)
        return turn_away(pairing, request, &place);

    /* Where nodes stand empty, there is room for the rival too. */
    if (place.partner && has_patience(pairing, request)) {
        const struct sched_job *rival = find_better_rival(pairing, request, place.partner);
        if (rival && node_search_whole(pairing->lane_map, request, job->nodes, NULL) < job->nodes) {
            stand_aside(request->deferral, pairing->lane_map->starts, request->now_s);
            return (struct decision){.verdict = VERDICT_DEFER,
                                     .objection = OBJECTION_BETTER_PARTNER,
                                     .other_job = rival->job_id};
        }
    }
    return (struct decision){.verdict = VERDICT_STRIPE,
                             .other_job = place.partner ? place.partner->job_id : 0,
                             .lane = place.lane,
                             .node_count = job->nodes,
                             .speedup = place.speedup};
}

/* A job that would span over half of the partition has to wait for one lane on most of its nodes,
 * and meanwhile reserves them whole. Among smaller jobs that costs more than it gains, unless so
 * much work waits that the other lane is sure to be used. */
bool pairing_worth_striping(const struct partition_load *partition, int compact_nodes)
{
    long lanes = (long)LANE_COUNT * compact_nodes;
    if (lanes > partition->nodes)
        return false;
    bool wide = 2 * lanes > partition->nodes;
    bool among_smaller = partition->jobs * compact_nodes > 2 * partition->asked_nodes;
    return !wide || !among_smaller || partition->asked_nodes >= DEEP_QUEUE * partition->nodes;
}
