#include "model/replay/cluster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"

/* The first index whose time is not after `time_s`. Job numbers break ties. */
static int events_find(const struct event_list *list, double time_s, const struct sim_job *running)
{
    int low = 0, high = list->count;
    while (low < high) {
        const struct event *middle = &list->events[(low + high) / 2];
        if (middle->time_s > time_s ||
            (middle->time_s == time_s && middle->running->job.job_id > running->job.job_id))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

static void events_add(struct event_list *list, double time_s, struct sim_job *running)
{
    int at = events_find(list, time_s, running);
    struct event *position = &list->events[at];
    memmove(position + 1, position, (size_t)(list->count++ - at) * sizeof *position);
    *position = (struct event){time_s, running};
}

static void events_remove(struct event_list *list, double time_s, const struct sim_job *running)
{
    int at = events_find(list, time_s, running);
    struct event *position = &list->events[at];
    memmove(position, position + 1, (size_t)(--list->count - at) * sizeof *position);
}

struct cluster *cluster_create(const struct replay_setup *setup, struct replay_outcome *outcomes)
{
    struct cluster *cluster = calloc(1, sizeof *cluster);
    if (!cluster)
        return NULL;
    size_t most = (size_t)MIN(setup->nodes, setup->job_count);
    cluster->setup = setup;
    cluster->outcomes = outcomes;
    cluster->yield.enabled = setup->policy == REPLAY_ORACLE; /* it needs no trials */
    cluster->empty_nodes = setup->nodes;
    cluster->predictor = predictor_create(setup);
    cluster->lane_map = lane_map_create(setup->nodes);
    cluster->running = calloc((size_t)setup->job_count, sizeof(struct sim_job *));
    cluster->ends.events =
        calloc((size_t)MIN((long)setup->nodes * MAX(setup->cpus_per_node, 1), setup->job_count),
               sizeof(struct event));
    cluster->packed = calloc((size_t)setup->nodes, sizeof *cluster->packed);
    cluster->limits.events = calloc(most, sizeof(struct event));
    cluster->partners = calloc(2 * (size_t)setup->nodes, sizeof(struct sched_job *));
    if (cluster->predictor && cluster->lane_map && cluster->running && cluster->ends.events &&
        cluster->limits.events && cluster->partners && cluster->packed)
        return cluster;
    cluster_destroy(cluster);
    return NULL;
}

void cluster_destroy(struct cluster *cluster)
{
    if (!cluster)
        return;
    for (int i = 0; i < cluster->ends.count; i++)
        free(cluster->ends.events[i].running);
    for (int node = 0; cluster->packed && node < cluster->setup->nodes; node++)
        free(cluster->packed[node].placeholder);
    free(cluster->packed);
    predictor_destroy(cluster->predictor);
    lane_map_destroy(cluster->lane_map);
    free(cluster->running);
    free(cluster->ends.events);
    free(cluster->limits.events);
    free(cluster->partners);
    free(cluster);
}

/* A striped job runs at the speed that its worst partner allows. */
static double true_speed(const struct cluster *cluster, const struct sim_job *running)
{
    if (running->job.spread)
        return 1;
    const struct replay_setup *setup = cluster->setup;
    const struct sched_job **partners = cluster->partners + setup->nodes;
    int app = setup->jobs[running->job.job_id].app;
    int count = lane_map_partners(cluster->lane_map, running->job.job_id, partners, setup->nodes);
    double speed = count ? INFINITY : speedups_get(setup->speedups, app, SPEEDUPS_IDLE);
    for (int i = 0; i < count; i++)
        speed =
            fmin(speed, speedups_get(setup->speedups, app, setup->jobs[partners[i]->job_id].app));
    return speed;
}

/* Updates the first `count` jobs of cluster->partners. */
static void update_speeds(struct cluster *cluster, int count)
{
    for (int i = 0; i < count; i++) {
        struct sim_job *running = cluster->running[cluster->partners[i]->job_id];
        double speed = true_speed(cluster, running);
        if (speed == running->speed)
            continue;
        events_remove(&cluster->ends, running->end_s, running);
        running->end_s =
            cluster->now_s + (running->end_s - cluster->now_s) * running->speed / speed;
        running->speed = speed;
        events_add(&cluster->ends, running->end_s, running);
    }
}

static int list_partners(struct cluster *cluster, const struct sim_job *running)
{
    return lane_map_partners(cluster->lane_map, running->job.job_id, cluster->partners,
                             cluster->setup->nodes);
}

/* `sign` is 1 when the job starts, and -1 when it ends. */
static void count_lanes(struct cluster *cluster, const struct sim_job *running, int sign)
{
    for (int i = 0; i < running->job.nodes; i++) {
        if (lane_map_job(cluster->lane_map, running->nodes[i], !running->lane)) {
            cluster->open_lanes[running->lane] -= sign;
        } else {
            cluster->empty_nodes -= sign;
            cluster->open_lanes[!running->lane] += running->job.spread ? 0 : sign;
        }
    }
}

static struct sim_job *sim_job_create(const struct cluster *cluster, const struct sched_job *job,
                                      const int *nodes, int lane)
{
    size_t size = (size_t)job->nodes * sizeof *nodes;
    struct sim_job *running = malloc(sizeof *running + size);
    if (running) {
        *running = (struct sim_job){*job, lane, .limit_s = cluster->now_s + job->time_limit_s};
        memcpy(running->nodes, nodes, size);
    }
    return running;
}

/* Gives a job its nodes. Returns NULL if out of memory, or if a lane is taken. */
static struct sim_job *allocate(struct cluster *cluster, const struct sched_job *job,
                                const int *nodes, int lane)
{
    struct sim_job *running = sim_job_create(cluster, job, nodes, lane);
    if (!running || lane_map_enter(cluster->lane_map, predictor_profiles(cluster->predictor), job,
                                   nodes, lane, cluster->now_s, cluster->now_s) < 0) {
        free(running);
        return NULL;
    }
    events_add(&cluster->limits, running->limit_s, running);
    count_lanes(cluster, running, 1);
    return running;
}

/* The reverse. Returns as lane_map_leave() does. */
static bool release(struct cluster *cluster, const struct sim_job *running,
                    struct exposure *exposure)
{
    events_remove(&cluster->limits, running->limit_s, running);
    count_lanes(cluster, running, -1);
    return lane_map_leave(cluster->lane_map, predictor_profiles(cluster->predictor),
                          running->job.job_id, cluster->now_s, exposure);
}

static void run(struct cluster *cluster, struct sim_job *running)
{
    const struct sched_job *job = &running->job;
    running->speed = true_speed(cluster, running);
    running->end_s = cluster->now_s + cluster->setup->jobs[job->job_id].run_s / running->speed;
    cluster->running[job->job_id] = running;
    cluster->outcomes[job->job_id] =
        (struct replay_outcome){.start_s = cluster->now_s, .striped = !job->spread};
    events_add(&cluster->ends, running->end_s, running);
}

int cluster_start(struct cluster *cluster, const struct sched_job *job, const int *nodes, int lane)
{
    struct sim_job *running = allocate(cluster, job, nodes, lane);
    if (!running)
        return -1;
    run(cluster, running);
    update_speeds(cluster, list_partners(cluster, running));
    return 0;
}

static void change_free_cpus(struct cluster *cluster, int node, int change)
{
    cluster->packed[node].free_cpus += change;
    cluster->packed_free_cpus += change;
}

int cluster_start_packed(struct cluster *cluster, const struct sched_job *job, int node)
{
    const struct replay_setup *setup = cluster->setup;
    struct sim_job **placeholder = &cluster->packed[node].placeholder;
    if (!*placeholder) {
        struct sched_job whole = *job;
        whole.job_id = (uint32_t)(setup->job_count + node);
        if (!(*placeholder = allocate(cluster, &whole, &node, 0)))
            return -1;
        change_free_cpus(cluster, node, setup->cpus_per_node);
    }
    struct sim_job *running = sim_job_create(cluster, job, &node, 0);
    if (!running)
        return -1;
    events_remove(&cluster->limits, (*placeholder)->limit_s, *placeholder);
    (*placeholder)->limit_s = fmax((*placeholder)->limit_s, running->limit_s);
    events_add(&cluster->limits, (*placeholder)->limit_s, *placeholder);
    change_free_cpus(cluster, node, -setup->jobs[job->job_id].cpus);
    run(cluster, running);
    return 0;
}

static void finish_packed(struct cluster *cluster, const struct sim_job *running)
{
    int node = running->nodes[0];
    struct packed_node *packed = &cluster->packed[node];
    change_free_cpus(cluster, node, cluster->setup->jobs[running->job.job_id].cpus);
    if (packed->free_cpus < cluster->setup->cpus_per_node)
        return;
    change_free_cpus(cluster, node, -packed->free_cpus);
    release(cluster, packed->placeholder, NULL);
    free(packed->placeholder);
    packed->placeholder = NULL;
}

static void finish_allocated(struct cluster *cluster, const struct sim_job *running)
{
    uint32_t job = running->job.job_id;
    double took_s = cluster->now_s - cluster->outcomes[job].start_s;
    int partners = list_partners(cluster, running);
    struct exposure exposure;
    struct lane_run lane_run = {took_s * running->job.nodes / LANE_COUNT,
                                lane_map_idle_node_s(cluster->lane_map, job, cluster->now_s), NAN};
    if (release(cluster, running, &exposure))
        lane_run.speedup = predictor_observe(cluster->predictor, (int)job, took_s,
                                             running->job.spread ? NULL : &exposure);
    if (running->job.automatic)
        yield_add(&cluster->yield, lane_run, cluster->setup->nodes, cluster->now_s);
    update_speeds(cluster, partners);
}

static void finish(struct cluster *cluster, struct sim_job *running)
{
    uint32_t job = running->job.job_id;
    cluster->outcomes[job].end_s = cluster->now_s;
    events_remove(&cluster->ends, running->end_s, running);
    (cluster->setup->jobs[job].cpus ? finish_packed : finish_allocated)(cluster, running);
    cluster->running[job] = NULL;
    free(running);
}

double cluster_next_end_s(const struct cluster *cluster)
{
    return cluster->ends.count ? cluster->ends.events[cluster->ends.count - 1].time_s : INFINITY;
}

void cluster_advance(struct cluster *cluster, double now_s)
{
    cluster->now_s = now_s;
    while (cluster_next_end_s(cluster) <= now_s)
        finish(cluster, cluster->ends.events[cluster->ends.count - 1].running);
}
