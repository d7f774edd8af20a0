#include "model/sched/lane_map_private.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"

#define WORD_BITS 64
#define SLOWEST_SPEED 0.5 /* beside a partner, that a time limit allows for */
#define SEEN_ENOUGH 0.75  /* of a job's time, for its exposure to stand for all of it */

static void mark_empty(struct lane_map *lane_map, int node, bool empty)
{
    uint64_t bit = UINT64_C(1) << node % WORD_BITS, *word = &lane_map->empty[node / WORD_BITS];
    *word = empty ? *word | bit : *word & ~bit;
}

int lane_map_next_empty(const struct lane_map *lane_map, int from)
{
    for (; from < lane_map->node_count; from += WORD_BITS - from % WORD_BITS) {
        uint64_t bits = lane_map->empty[from / WORD_BITS] >> from % WORD_BITS;
        if (bits)
            return from + __builtin_ctzll(bits);
    }
    return -1;
}

struct lane_map *lane_map_create(int node_count)
{
    struct lane_map *lane_map = calloc(1, sizeof *lane_map);
    if (!lane_map)
        return NULL;
    lane_map->holders = calloc((size_t)node_count + 1, sizeof *lane_map->holders);
    lane_map->empty = calloc((size_t)node_count / WORD_BITS + 1, sizeof *lane_map->empty);
    if (!lane_map->holders || !lane_map->empty) {
        lane_map_destroy(lane_map);
        return NULL;
    }
    lane_map->node_count = node_count;
    for (int node = 0; node < node_count; node++)
        mark_empty(lane_map, node, true);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&lane_map->hosts[lane]);
    return lane_map;
}

static void resident_destroy(struct running_job *running)
{
    if (!running)
        return;
    free(running->nodes);
    free(running->neighbours);
    free(running);
}

void lane_map_destroy(struct lane_map *lane_map)
{
    if (!lane_map)
        return;
    for (int node = 0; node < lane_map->node_count; node++) {
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            struct running_job *running = lane_map->holders[node][lane];
            for (int i = 0; running && i < running->sched_job.nodes; i++)
                lane_map->holders[running->nodes[i]][lane] = NULL;
            resident_destroy(running);
        }
    }
    id_map_clear(&lane_map->by_job);
    free(lane_map->holders);
    free(lane_map->empty);
    free(lane_map);
}

/* Exposure */

/* When there are too many partners, the briefest is forgotten. */
static void add_seconds(struct exposure *seconds, profile_id partner, double more_s)
{
    int briefest = 0;
    for (int i = 0; i < RUN_MAX_PARTNERS; i++) {
        if (seconds->with[i].partner == partner) {
            seconds->with[i].share += more_s;
            return;
        }
        if (seconds->with[i].share < seconds->with[briefest].share)
            briefest = i;
    }
    if (more_s > seconds->with[briefest].share) {
        seconds->with[briefest].partner = partner;
        seconds->with[briefest].share = more_s;
    }
}

/* Closes the books on the time so far, and looks at who is next door now. */
static void take_stock(struct running_job *running, const struct profiles *profiles, double now_s)
{
    double passed_s = MAX(0, now_s - running->noted_s);
    running->noted_s = now_s;
    running->extension_s += running->extension_rate * passed_s;
    if (!running->worst)
        running->alone_s += passed_s;
    else if (!running->steered)
        add_seconds(&running->seconds, running->worst, passed_s);

    double lowest = INFINITY, share = 1;
    running->steered = running->sched_job.protect_pct > 0;
    running->worst = 0;
    for (int i = 0; i < running->neighbour_count; i++) {
        const struct sched_job *other = &running->neighbours[i]->sched_job;
        double speedup = profiles_predict(profiles, &running->sched_job.app, &other->app).speedup;
        if (speedup < lowest) {
            lowest = speedup;
            running->worst = other->app.id;
        }
        if (other->protect_pct > 0) {
            running->steered = true;
            share = MIN(share, other->min_share); /* all nodes pause it at the same moments */
        }
    }
    running->extension_rate = running->worst ? 1 - SLOWEST_SPEED * share : 0;
}

static bool sum_up(const struct running_job *running, struct exposure *exposure)
{
    double seen_s = running->alone_s;
    for (int i = 0; i < RUN_MAX_PARTNERS; i++)
        seen_s += running->seconds.with[i].share;
    if (seen_s < SEEN_ENOUGH * (running->noted_s - running->started_s))
        return false;
    if (exposure)
        *exposure = running->seconds;
    for (int i = 0; exposure && seen_s > 0 && i < RUN_MAX_PARTNERS; i++)
        exposure->with[i].share /= seen_s;
    return true;
}

/* Coming and going */

static void change_open_nodes(struct lane_map *lane_map, struct running_job *running, int change)
{
    bool was_host = running->open_nodes > 0;
    running->open_nodes += change;
    if (running->sched_job.spread || was_host == (running->open_nodes > 0))
        return;
    if (was_host)
        TAILQ_REMOVE(&lane_map->hosts[running->lane], running, among_hosts);
    else
        TAILQ_INSERT_HEAD(&lane_map->hosts[running->lane], running, among_hosts);
}

static int reserve_neighbour(struct running_job *running)
{
    if (running->neighbour_count < running->neighbour_room)
        return 0;
    int room = 2 * running->neighbour_room + 2;
    void *larger = reallocarray(running->neighbours, (size_t)room, sizeof(struct running_job *));
    if (!larger)
        return -1;
    running->neighbours = larger;
    running->neighbour_room = room;
    return 0;
}

static int find_neighbour(const struct running_job *running, const struct running_job *other)
{
    int at = running->neighbour_count - 1;
    while (at >= 0 && running->neighbours[at] != other)
        at--;
    return at;
}

/* Does all that can fail, and nothing that shows on the floor. */
static int prepare(const struct lane_map *lane_map, struct running_job *running, const int *nodes)
{
    if (!(running->nodes = calloc((size_t)running->sched_job.nodes, sizeof *nodes)))
        return -1;
    for (int i = 0; i < running->sched_job.nodes; i++) {
        int node = running->nodes[i] = nodes[i];
        if (node < 0 || node >= lane_map->node_count || lane_map->holders[node][running->lane])
            return -1;
        struct running_job *other = lane_map->holders[node][!running->lane];
        if (!other || find_neighbour(running, other) >= 0)
            continue;
        if (reserve_neighbour(running) < 0 || reserve_neighbour(other) < 0)
            return -1;
        running->neighbours[running->neighbour_count++] = other;
    }
    return 0;
}

int lane_map_enter(struct lane_map *lane_map, const struct profiles *profiles,
                   const struct sched_job *sched_job, const int *nodes, int lane, double started_s,
                   double now_s)
{
    if (sched_job->nodes < 1 || id_map_get(&lane_map->by_job, sched_job->job_id))
        return -1;
    struct running_job *running = malloc(sizeof *running);
    if (!running)
        return -1;
    *running = (struct running_job){
        .sched_job = *sched_job, .lane = lane, .started_s = started_s, .noted_s = now_s};
    if (prepare(lane_map, running, nodes) < 0 ||
        id_map_put(&lane_map->by_job, sched_job->job_id, running) < 0) {
        resident_destroy(running);
        return -1;
    }

    for (int i = 0; i < sched_job->nodes; i++) {
        struct running_job *other = lane_map->holders[nodes[i]][!lane];
        lane_map->holders[nodes[i]][lane] = running;
        mark_empty(lane_map, nodes[i], false);
        change_open_nodes(lane_map, other ? other : running, other ? -1 : 1);
    }
    for (int i = 0; i < running->neighbour_count; i++) {
        struct running_job *other = running->neighbours[i];
        other->neighbours[other->neighbour_count++] = running;
        take_stock(other, profiles, now_s);
    }
    take_stock(running, profiles, now_s);
    /* Whom it ran beside before a restart is not known, and it must not lose its grace. */
    if (!sched_job->spread)
        running->extension_s =
            MAX(1 - SLOWEST_SPEED, running->extension_rate) * MAX(0, now_s - started_s);
    lane_map->starts++;
    return 0;
}

bool lane_map_leave(struct lane_map *lane_map, const struct profiles *profiles, uint32_t job_id,
                    double now_s, struct exposure *exposure)
{
    struct running_job *running = id_map_get(&lane_map->by_job, job_id);
    if (!running)
        return false;
    take_stock(running, profiles, now_s);
    for (int i = 0; i < running->sched_job.nodes; i++) {
        int node = running->nodes[i];
        struct running_job *other = lane_map->holders[node][!running->lane];
        lane_map->holders[node][running->lane] = NULL;
        mark_empty(lane_map, node, !other);
        change_open_nodes(lane_map, other ? other : running, other ? 1 : -1);
    }
    for (int i = 0; i < running->neighbour_count; i++) {
        struct running_job *other = running->neighbours[i];
        int at = find_neighbour(other, running);
        other->neighbours[at] = other->neighbours[--other->neighbour_count];
        take_stock(other, profiles, now_s);
    }
    bool seen = sum_up(running, exposure);
    id_map_remove(&lane_map->by_job, job_id);
    resident_destroy(running);
    return seen;
}

const struct sched_job *lane_map_job(const struct lane_map *lane_map, int node, int lane)
{
    const struct running_job *running = lane_map->holders[node][lane];
    return running ? &running->sched_job : NULL;
}

int lane_map_neighbours(const struct lane_map *lane_map, uint32_t job_id,
                        const struct sched_job **neighbours, int room)
{
    const struct running_job *running = id_map_get(&lane_map->by_job, job_id);
    if (!running)
        return 0;
    for (int i = 0; i < MIN(room, running->neighbour_count); i++)
        neighbours[i] = &running->neighbours[i]->sched_job;
    return running->neighbour_count;
}

double lane_map_extension_s(const struct lane_map *lane_map, uint32_t job_id, double now_s)
{
    const struct running_job *running = id_map_get(&lane_map->by_job, job_id);
    if (!running)
        return 0;
    return running->extension_s + running->extension_rate * MAX(0, now_s - running->noted_s);
}
