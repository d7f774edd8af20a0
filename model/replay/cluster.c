#include "model/replay/cluster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"

/* The first place whose moment is not after the given one. Job numbers break ties. */
static int timeline_find(const struct event_list *timeline, double time_s,
                         const struct runner *runner)
{
    int low = 0, high = timeline->count;
    while (low < high) {
        const struct event *middle = &timeline->events[(low + high) / 2];
        if (middle->time_s > time_s ||
            (middle->time_s == time_s &&
             middle->runner->sched_job.job_id > runner->sched_job.job_id))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

static void timeline_add(struct event_list *timeline, double time_s, struct runner *runner)
{
    int at = timeline_find(timeline, time_s, runner);
    struct event *place = &timeline->events[at];
    memmove(place + 1, place, (size_t)(timeline->count++ - at) * sizeof *place);
    *place = (struct event){time_s, runner};
}

static void timeline_remove(struct event_list *timeline, double time_s, const struct runner *runner)
{
    int at = timeline_find(timeline, time_s, runner);
    struct event *place = &timeline->events[at];
    memmove(place, place + 1, (size_t)(--timeline->count - at) * sizeof *place);
}

struct cluster *cluster_create(const struct replay_setup *setup, struct replay_outcome *outcomes)
{
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster)
        return NULL;
    size_t most = (size_t)MIN(setup->nodes, setup->job_count);
    cluster->setup = setup;
    cluster->outcomes = outcomes;
    cluster->load.nodes = cluster->empty_nodes = setup->nodes;
    cluster->predictor = predictor_create(setup);
    cluster->lane_map = lane_map_create(setup->nodes);
    cluster->runners = calloc((size_t)setup->job_count, sizeof(struct runner *));
    cluster->ends.events = calloc(most, sizeof(struct event));
    cluster->limits.events = calloc(most, sizeof(struct event));
    cluster->neighbours = calloc(2 * (size_t)setup->nodes, sizeof(struct sched_job *));
    if (cluster->predictor && cluster->lane_map && cluster->runners && cluster->ends.events &&
        cluster->limits.events && cluster->neighbours)
        return cluster;
    cluster_destroy(cluster);
    return NULL;
}

void cluster_destroy(struct cluster *cluster)
{
    if (!cluster)
        return;
    for (int i = 0; i < cluster->limits.count; i++)
        free(cluster->limits.events[i].runner);
    predictor_destroy(cluster->predictor);
    lane_map_destroy(cluster->lane_map);
    free(cluster->runners);
    free(cluster->ends.events);
    free(cluster->limits.events);
    free(cluster->neighbours);
    free(cluster);
}

/* A striped job runs at the pace of its worst neighbour. */
static double true_speed(const struct cluster *cluster, const struct runner *runner)
{
    if (runner->sched_job.spread)
        return 1;
    const struct replay_setup *setup = cluster->setup;
    const struct sched_job **neighbours = cluster->neighbours + setup->nodes;
    int app = setup->jobs[runner->sched_job.job_id].app;
    int count =
        lane_map_neighbours(cluster->lane_map, runner->sched_job.job_id, neighbours, setup->nodes);
    double speed = count ? INFINITY : speedups_get(setup->speedups, app, SPEEDUPS_IDLE);
    for (int i = 0; i < count; i++)
        speed =
            fmin(speed, speedups_get(setup->speedups, app, setup->jobs[neighbours[i]->job_id].app));
    return speed;
}

/* For the first `count` of machine->neighbours. */
static void update_speeds(struct cluster *cluster, int count)
{
    for (int i = 0; i < count; i++) {
        struct runner *runner = cluster->runners[cluster->neighbours[i]->job_id];
        double speed = true_speed(cluster, runner);
        if (speed == runner->speed)
            continue;
        timeline_remove(&cluster->ends, runner->end_s, runner);
        runner->end_s = cluster->now_s + (runner->end_s - cluster->now_s) * runner->speed / speed;
        runner->speed = speed;
        timeline_add(&cluster->ends, runner->end_s, runner);
    }
}

static int list_neighbours(struct cluster *cluster, const struct runner *runner)
{
    return lane_map_neighbours(cluster->lane_map, runner->sched_job.job_id, cluster->neighbours,
                               cluster->setup->nodes);
}

/* `sign` is 1 when the job comes, and -1 when it goes. */
static void count_lanes(struct cluster *cluster, const struct runner *runner, int sign)
{
    for (int i = 0; i < runner->sched_job.nodes; i++) {
        if (lane_map_job(cluster->lane_map, runner->nodes[i], !runner->lane)) {
            cluster->open_lanes[runner->lane] -= sign;
        } else {
            cluster->empty_nodes -= sign;
            cluster->open_lanes[!runner->lane] += runner->sched_job.spread ? 0 : sign;
        }
    }
}

int cluster_start(struct cluster *cluster, const struct sched_job *sched_job, const int *nodes,
                  int lane)
{
    size_t size = (size_t)sched_job->nodes * sizeof *nodes;
    struct runner *runner = malloc(sizeof *runner + size);
    if (!runner || lane_map_enter(cluster->lane_map, predictor_profiles(cluster->predictor),
                                  sched_job, nodes, lane, cluster->now_s, cluster->now_s) < 0) {
        free(runner);
        return -1;
    }
    *runner =
        (struct runner){*sched_job, lane, .limit_s = cluster->now_s + sched_job->time_limit_s};
    memcpy(runner->nodes, nodes, size);
    runner->speed = true_speed(cluster, runner);
    runner->end_s = cluster->now_s + cluster->setup->jobs[sched_job->job_id].run_s / runner->speed;
    cluster->runners[sched_job->job_id] = runner;
    cluster->outcomes[sched_job->job_id] =
        (struct replay_outcome){.start_s = cluster->now_s, .striped = !sched_job->spread};
    timeline_add(&cluster->ends, runner->end_s, runner);
    timeline_add(&cluster->limits, runner->limit_s, runner);
    count_lanes(cluster, runner, 1);
    update_speeds(cluster, list_neighbours(cluster, runner));
    return 0;
}

static void finish(struct cluster *cluster, struct runner *runner)
{
    uint32_t job = runner->sched_job.job_id;
    struct replay_outcome *outcome = &cluster->outcomes[job];
    struct exposure exposure;
    int neighbours = list_neighbours(cluster, runner);
    outcome->end_s = cluster->now_s;
    timeline_remove(&cluster->ends, runner->end_s, runner);
    timeline_remove(&cluster->limits, runner->limit_s, runner);
    count_lanes(cluster, runner, -1);
    if (lane_map_leave(cluster->lane_map, predictor_profiles(cluster->predictor), job,
                       cluster->now_s, &exposure))
        predictor_observe(cluster->predictor, (int)job, outcome->end_s - outcome->start_s,
                          outcome->striped ? &exposure : NULL);
    cluster->load.jobs--;
    cluster->load.asked_nodes -= cluster->setup->jobs[job].nodes;
    cluster->runners[job] = NULL;
    free(runner);
    update_speeds(cluster, neighbours);
}

double cluster_next_end_s(const struct cluster *cluster)
{
    return cluster->ends.count ? cluster->ends.events[cluster->ends.count - 1].time_s : INFINITY;
}

void cluster_advance(struct cluster *cluster, double now_s)
{
    cluster->now_s = now_s;
    while (cluster_next_end_s(cluster) <= now_s)
        finish(cluster, cluster->ends.events[cluster->ends.count - 1].runner);
}
