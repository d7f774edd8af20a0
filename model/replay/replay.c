/* The simulated controller: a queue in order of submission, with EASY backfill. */
#include "model/replay/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "model/replay/reservation.h"
#include "model/sched/node_search.h"
#include "model/sched/policy.h"

#define BACKFILL_DEPTH 500  /* jobs looked at in one pass, as Slurm's bf_max_job_test */
#define LOOKAHEAD_DEPTH 256 /* how far down the queue the select plugin sees */
#define RETRY_S 30          /* between passes while a job is deferred */

const char *const replay_policy_names[] = {"compact", "random", "lua", "class",
                                           "learned", "oracle", NULL};

struct pending_job {
    struct sched_job job; /* `spread` marks a compact job, as in struct sim_job */
    struct deferral deferral;
};

struct scheduler {
    struct cluster *cluster;
    struct pairing pairing;
    struct pending_job *pending; /* by job */
    int *queue;                  /* job numbers, from `head` to `tail` */
    int head, tail;
    int *nodes;

    /* Within one pass. */
    int position;             /* in the queue, of the next job to look at */
    struct sched_job blocked; /* the first job that had to wait; it has no nodes if none did */
    struct reservation *reservation;
    bool reserved;   /* the reservation has been made for `blocked` */
    bool stale;      /* other nodes may have become spare since it was made */
    bool restricted; /* the job being decided would overlap it */
    bool cut_short;  /* the pass has stopped until the next backfill */
    bool deferred;   /* some job was deferred */
};

static void submit(struct scheduler *scheduler, int index)
{
    const struct replay_setup *setup = scheduler->cluster->setup;
    const struct replay_job *traced = &setup->jobs[index];
    bool compact = setup->policy == REPLAY_COMPACT || traced->cpus > 0 ||
                   LANE_COUNT * traced->nodes > setup->nodes ||
                   (setup->policy >= REPLAY_LEARNED && setup->by_default &&
                    traced->nodes < POLICY_DEFAULT_MIN_NODES);
    scheduler->pending[index].job =
        (struct sched_job){.job_id = (uint32_t)index,
                           .app = predictor_application(scheduler->cluster->predictor, index),
                           .spread = compact,
                           .automatic = !compact && setup->policy >= REPLAY_LEARNED,
                           .nodes = compact ? traced->nodes : LANE_COUNT * traced->nodes,
                           .time_limit_s = traced->limit_s};
    scheduler->queue[scheduler->tail++] = index;
}

static double next_backfill_s(const struct cluster *cluster)
{
    double interval_s = cluster->setup->backfill_interval_s;
    return interval_s > 0 ? ceil(cluster->now_s / interval_s) * interval_s : cluster->now_s;
}

static bool is_backfill_time(const struct cluster *cluster)
{
    return next_backfill_s(cluster) == cluster->now_s;
}

static struct sched_job as_written(const struct sched_job *job)
{
    struct sched_job compact = *job;
    if (job->automatic) {
        compact.nodes /= LANE_COUNT;
        compact.spread = true;
        compact.automatic = false;
    }
    return compact;
}

static bool fits_in(const struct sched_job *job, int empty_nodes, const int open_lanes[LANE_COUNT])
{
    if (job->spread)
        return job->nodes <= empty_nodes;
    return (job->automatic && job->nodes <= LANE_COUNT * empty_nodes) ||
           job->nodes <= empty_nodes + MAX(open_lanes[0], open_lanes[1]);
}

static bool overlaps_reservation(const struct scheduler *scheduler, const struct sched_job *job)
{
    return scheduler->cluster->now_s + job->time_limit_s > scheduler->reservation->start_s;
}

static void reserve(struct scheduler *scheduler)
{
    reservation_make(scheduler->reservation, scheduler->cluster, &scheduler->pairing,
                     &scheduler->blocked);
    scheduler->reserved = true;
    scheduler->stale = false;
}

/* Most jobs of a long queue are rejected here, by counting alone. */
static bool might_start(struct scheduler *scheduler, const struct sched_job *job)
{
    const struct cluster *cluster = scheduler->cluster;
    struct reservation *reservation = scheduler->reservation;
    scheduler->restricted = false;
    if (!fits_in(job, cluster->empty_nodes, cluster->open_lanes))
        return false;
    if (!scheduler->blocked.nodes)
        return true;
    /* A job that a stale reservation rejects would be rejected by a fresh one too. */
    if (!scheduler->reserved || (scheduler->stale && overlaps_reservation(scheduler, job) &&
                                 fits_in(job, reservation->spare_nodes, reservation->spare_lanes)))
        reserve(scheduler);
    scheduler->restricted = overlaps_reservation(scheduler, job);
    return !scheduler->restricted ||
           fits_in(job, reservation->spare_nodes, reservation->spare_lanes);
}

static bool is_usable(int node, int lane, bool whole, void *context)
{
    (void)lane, (void)whole;
    const struct scheduler *scheduler = context;
    return !scheduler->restricted || !reservation_holds(scheduler->reservation, node);
}

static int list_next_jobs(const struct scheduler *scheduler, int position,
                          const struct sched_job **next_jobs)
{
    int count = 0, end = MIN(scheduler->tail, scheduler->head + LOOKAHEAD_DEPTH);
    for (int i = position + 1; i < end && count < PAIRING_LOOKAHEAD; i++)
        if (!scheduler->pending[scheduler->queue[i]].job.spread)
            next_jobs[count++] = &scheduler->pending[scheduler->queue[i]].job;
    return count;
}

/* The fullest packed node that has room for the job and that the reservation allows; or -1. */
static int find_packed_node(struct scheduler *scheduler, const struct sched_job *job)
{
    const struct cluster *cluster = scheduler->cluster;
    int cpus = cluster->setup->jobs[job->job_id].cpus, best = -1;
    if (cpus == 0 || cpus > cluster->packed_free_cpus)
        return -1;
    if (scheduler->blocked.nodes && !scheduler->reserved)
        reserve(scheduler);
    scheduler->restricted = scheduler->blocked.nodes && overlaps_reservation(scheduler, job);
    for (int node = 0; node < cluster->setup->nodes; node++)
        if (cluster->packed[node].free_cpus >= cpus && is_usable(node, 0, false, scheduler) &&
            (best < 0 || cluster->packed[node].free_cpus < cluster->packed[best].free_cpus))
            best = node;
    return best;
}

/* Whether the main scheduler would go on to start a plain job, if this job started now. */
static bool plain_job_could_follow(const struct scheduler *scheduler, int position)
{
    const struct cluster *cluster = scheduler->cluster;
    int free_lanes =
        LANE_COUNT * cluster->empty_nodes + cluster->open_lanes[0] + cluster->open_lanes[1];
    for (int i = position; i < scheduler->tail && free_lanes > 0; i++) {
        const struct sched_job *job = &scheduler->pending[scheduler->queue[i]].job;
        free_lanes -= job->spread ? LANE_COUNT * job->nodes : job->nodes;
        if (job->spread)
            return free_lanes >= 0;
    }
    return false;
}

static struct decision decide(struct scheduler *scheduler, int position)
{
    struct pending_job *pending = &scheduler->pending[scheduler->queue[position]];
    const struct sched_job *next_jobs[PAIRING_LOOKAHEAD];
    if ((scheduler->nodes[0] = find_packed_node(scheduler, &pending->job)) >= 0)
        return (struct decision){.action = PAIRING_START};
    if (!might_start(scheduler, &pending->job))
        return (struct decision){.action = pending->job.automatic ? PAIRING_COMPACT : PAIRING_WAIT};
    struct pairing_request request = {
        .job = &pending->job,
        .now_s = scheduler->cluster->now_s,
        .usable = is_usable,
        .context = scheduler,
        .next_jobs = next_jobs,
        .next_count = pending->job.spread ? 0 : list_next_jobs(scheduler, position, next_jobs),
        .deferral = &pending->deferral,
        .load = {scheduler->cluster->setup->nodes, scheduler->cluster->empty_nodes,
                 scheduler->tail - scheduler->head - 1},
    };
    struct decision decision = pairing_decide(&scheduler->pairing, &request, scheduler->nodes);
    if (pairing_stands_aside(request.job, &decision) && !is_backfill_time(scheduler->cluster) &&
        plain_job_could_follow(scheduler, position)) {
        request.deferral = NULL;
        decision = pairing_decide(&scheduler->pairing, &request, scheduler->nodes);
    }
    if (decision.action != PAIRING_COMPACT)
        return decision;
    struct sched_job compact = as_written(&pending->job);
    if (node_search_empty(scheduler->pairing.lane_map, &request, 0, true, compact.nodes,
                          scheduler->nodes) < compact.nodes)
        return decision;
    pending->job = compact;
    return (struct decision){.action = PAIRING_START};
}

static int start(struct scheduler *scheduler, int position, const struct decision *decision)
{
    const struct sched_job *job = &scheduler->pending[scheduler->queue[position]].job;
    int *first = &scheduler->queue[scheduler->head];
    memmove(first + 1, first, (size_t)(position - scheduler->head++) * sizeof *first);
    /* A job that ends in time may take spare nodes, and then others are spare. */
    scheduler->stale |= !scheduler->restricted;
    if (scheduler->cluster->setup->jobs[job->job_id].cpus)
        return cluster_start_packed(scheduler->cluster, job, scheduler->nodes[0]);
    return cluster_start(scheduler->cluster, job, scheduler->nodes, decision->lane);
}

static bool has_room(const struct cluster *cluster)
{
    return cluster->empty_nodes + cluster->open_lanes[0] + cluster->open_lanes[1] +
               cluster->packed_free_cpus >
           0;
}

static void begin_pass(struct scheduler *scheduler)
{
    scheduler->position = scheduler->head;
    scheduler->blocked.nodes = 0;
    scheduler->reserved = scheduler->deferred = scheduler->cut_short = false;
}

static int continue_pass(struct scheduler *scheduler)
{
    bool backfills = is_backfill_time(scheduler->cluster);
    while (scheduler->position < MIN(scheduler->tail, scheduler->head + BACKFILL_DEPTH) &&
           has_room(scheduler->cluster) && !scheduler->cut_short) {
        int position = scheduler->position++;
        struct decision decision = decide(scheduler, position);
        if (decision.action == PAIRING_START) {
            if (start(scheduler, position, &decision) < 0)
                return -1;
            if (scheduler->deferred) /* deferred jobs come first for whatever is left */
                begin_pass(scheduler);
        } else if (!backfills) {
            scheduler->cut_short = true;
        } else if (decision.action == PAIRING_DEFER) {
            scheduler->deferred = true;
        } else if (!scheduler->blocked.nodes) {
            const struct sched_job *job = &scheduler->pending[scheduler->queue[position]].job;
            scheduler->blocked = decision.action == PAIRING_COMPACT ? as_written(job) : *job;
            scheduler->deferred |= job->automatic && decision.action == PAIRING_WAIT;
        }
    }
    return 0;
}

static void update_demand(struct scheduler *scheduler)
{
    struct cluster *cluster = scheduler->cluster;
    int sizes[PAIRING_LOOKAHEAD], count = MIN(scheduler->tail - scheduler->head, PAIRING_LOOKAHEAD);
    for (int i = 0; i < count; i++)
        sizes[i] = cluster->setup->jobs[scheduler->queue[scheduler->head + i]].nodes;
    lane_map_update_demand(cluster->lane_map, cluster->empty_nodes, sizes, count, cluster->now_s);
    if (count == 0)
        cluster->yield.credit_node_s = 0;
}

static int simulate(struct scheduler *scheduler)
{
    struct cluster *cluster = scheduler->cluster;
    const struct replay_setup *setup = cluster->setup;
    int submitted = 0, status = 0;
    while (status == 0) {
        double next_s = cluster_next_end_s(cluster);
        if (submitted < setup->job_count)
            next_s = fmin(next_s, setup->jobs[submitted].submit_s);
        if (scheduler->deferred)
            next_s = fmin(next_s, cluster->now_s + RETRY_S);
        if (scheduler->cut_short)
            next_s = fmin(next_s, next_backfill_s(cluster));
        if (isinf(next_s))
            break;
        /* If jobs have only arrived, those that could not start still cannot. */
        bool restart = next_s == cluster_next_end_s(cluster) || scheduler->deferred ||
                       setup->backfill_interval_s > 0;
        cluster_advance(cluster, next_s);
        while (submitted < setup->job_count && setup->jobs[submitted].submit_s <= next_s)
            submit(scheduler, submitted++);
        if (restart)
            begin_pass(scheduler);
        status = continue_pass(scheduler);
        update_demand(scheduler);
    }
    return scheduler->head == setup->job_count ? status : -1;
}

int replay_run(const struct replay_setup *setup, struct replay_outcome *outcomes,
               struct errmsg *err)
{
    struct pending_job *pending = calloc((size_t)setup->job_count, sizeof *pending);
    struct scheduler scheduler = {
        .cluster = cluster_create(setup, outcomes),
        .pending = pending,
        .queue = calloc((size_t)setup->job_count, sizeof *scheduler.queue),
        .nodes = calloc((size_t)setup->nodes, sizeof *scheduler.nodes),
        .reservation = reservation_create(setup->nodes),
    };
    int status = -1;
    if (scheduler.cluster && scheduler.pending && scheduler.queue && scheduler.nodes &&
        scheduler.reservation) {
        scheduler.pairing =
            predictor_pairing(scheduler.cluster->predictor, scheduler.cluster->lane_map);
        scheduler.pairing.yield = &scheduler.cluster->yield;
        status = simulate(&scheduler);
    }
    cluster_destroy(scheduler.cluster);
    reservation_destroy(scheduler.reservation);
    free(pending);
    free(scheduler.queue);
    free(scheduler.nodes);
    return status < 0 ? error_set(err, "cannot replay the trace: out of memory") : 0;
}
