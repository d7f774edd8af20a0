#include "model/sched/lane_map_private.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"

#define WORD_BITS 64
#define MIN_OBSERVED_SHARE 0.75 /* of a run, for its exposure to count for all of it */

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
        TAILQ_INIT(&lane_map->open_jobs[lane]);
    return lane_map;
}

static void running_job_destroy(struct running_job *running)
{
    if (!running)
        return;
    free(running->nodes);
    free(running->partners);
    free(running);
}

void lane_map_destroy(struct lane_map *lane_map)
{
    if (!lane_map)
        return;
    for (int node = 0; node < lane_map->node_count; node++) {
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            struct running_job *running = lane_map->holders[node][lane];
            for (int i = 0; running && i < running->job.nodes; i++)
                lane_map->holders[running->nodes[i]][lane] = NULL;
            running_job_destroy(running);
        }
    }
    id_map_clear(&lane_map->by_job);
    free(lane_map->holders);
    free(lane_map->empty);
    free(lane_map);
}

/* Exposure */

/* If there are too many partners, the one with the least time is dropped. */
static void add_seconds(struct exposure *seconds, profile_id partner, double more_s)
{
    int shortest = 0;
    for (int i = 0; i < RUN_MAX_PARTNERS; i++) {
        if (seconds->with[i].partner == partner) {
            seconds->with[i].share += more_s;
            return;
        }
        if (seconds->with[i].share < seconds->with[shortest].share)
            shortest = i;
    }
    if (more_s > seconds->with[shortest].share) {
        seconds->with[shortest].partner = partner;
        seconds->with[shortest].share = more_s;
    }
}

/* Records the time since the last update, then finds the worst of the current partners. */
static void update_exposure(struct running_job *running, const struct profiles *profiles,
                            double now_s)
{
    double elapsed_s = MAX(0, now_s - running->updated_s);
    running->updated_s = now_s;
    if (!running->worst_partner)
        running->alone_s += elapsed_s;
    else if (!running->throttled)
        add_seconds(&running->seconds, running->worst_partner, elapsed_s);

    double lowest = INFINITY;
    running->throttled = running->job.protect_pct > 0;
    running->worst_partner = 0;
    for (int i = 0; i < running->partner_count; i++) {
        const struct sched_job *other = &running->partners[i]->job;
        double speedup = profiles_predict(profiles, &running->job.app, &other->app).speedup;
        if (speedup < lowest) {
            lowest = speedup;
            running->worst_partner = other->app.id;
        }
        running->throttled |= other->protect_pct > 0;
    }
}

static bool final_exposure(const struct running_job *running, struct exposure *exposure)
{
    double observed_s = running->alone_s;
    for (int i = 0; i < RUN_MAX_PARTNERS; i++)
        observed_s += running->seconds.with[i].share;
    if (observed_s < MIN_OBSERVED_SHARE * (running->updated_s - running->started_s))
        return false;
    if (exposure)
        *exposure = running->seconds;
    for (int i = 0; exposure && observed_s > 0 && i < RUN_MAX_PARTNERS; i++)
        exposure->with[i].share /= observed_s;
    return true;
}

/* Idle lanes */

void lane_map_update_demand(struct lane_map *lane_map, int idle_nodes, const int *waiting_nodes,
                            int count, double now_s)
{
    demand_update(&lane_map->demand, lane_map->node_count, idle_nodes,
                  idle_nodes + howmany(lane_map->open_lanes, LANE_COUNT), waiting_nodes, count,
                  now_s);
}

static double idle_node_s(const struct running_job *running, double wanted_s)
{
    return running->idle_node_s + (wanted_s - running->wanted_s) * running->open_nodes / LANE_COUNT;
}

double lane_map_idle_node_s(const struct lane_map *lane_map, uint32_t job_id, double now_s)
{
    const struct running_job *running = id_map_get(&lane_map->by_job, job_id);
    return running ? idle_node_s(running, demand_wanted_s(&lane_map->demand, now_s)) : 0;
}

/* Adding and removing jobs */

static void change_open_nodes(struct lane_map *lane_map, struct running_job *running, int change,
                              double now_s)
{
    bool was_open = running->open_nodes > 0;
    double wanted_s = demand_wanted_s(&lane_map->demand, now_s);
    running->idle_node_s = idle_node_s(running, wanted_s);
    running->wanted_s = wanted_s;
    running->open_nodes += change;
    lane_map->open_lanes += running->job.spread ? 0 : change;
    if (running->job.spread || was_open == (running->open_nodes > 0))
        return;
    if (was_open)
        TAILQ_REMOVE(&lane_map->open_jobs[running->lane], running, open_link);
    else
        TAILQ_INSERT_HEAD(&lane_map->open_jobs[running->lane], running, open_link);
}

static int reserve_partner(struct running_job *running)
{
    if (running->partner_count < running->partner_room)
        return 0;
    int room = 2 * running->partner_room + 2;
    void *larger = reallocarray(running->partners, (size_t)room, sizeof(struct running_job *));
    if (!larger)
        return -1;
    running->partners = larger;
    running->partner_room = room;
    return 0;
}

static int find_partner(const struct running_job *running, const struct running_job *other)
{
    int at = running->partner_count - 1;
    while (at >= 0 && running->partners[at] != other)
        at--;
    return at;
}

/* Does everything that can fail, without any visible change to the map. */
static int prepare(const struct lane_map *lane_map, struct running_job *running, const int *nodes)
{
    if (!(running->nodes = calloc((size_t)running->job.nodes, sizeof *nodes)))
        return -1;
    for (int i = 0; i < running->job.nodes; i++) {
        int node = running->nodes[i] = nodes[i];
        if (node < 0 || node >= lane_map->node_count || lane_map->holders[node][running->lane])
            return -1;
        struct running_job *other = lane_map->holders[node][!running->lane];
        if (!other || find_partner(running, other) >= 0)
            continue;
        if (reserve_partner(running) < 0 || reserve_partner(other) < 0)
            return -1;
        running->partners[running->partner_count++] = other;
    }
    return 0;
}

int lane_map_enter(struct lane_map *lane_map, const struct profiles *profiles,
                   const struct sched_job *job, const int *nodes, int lane, double started_s,
                   double now_s)
{
    if (job->nodes < 1 || id_map_get(&lane_map->by_job, job->job_id))
        return -1;
    struct running_job *running = malloc(sizeof *running);
    if (!running)
        return -1;
    *running =
        (struct running_job){.job = *job, .lane = lane, .started_s = started_s, .updated_s = now_s};
    if (prepare(lane_map, running, nodes) < 0 ||
        id_map_put(&lane_map->by_job, job->job_id, running) < 0) {
        running_job_destroy(running);
        return -1;
    }

    lane_map->auto_lanes += job->automatic ? job->nodes : 0;
    for (int i = 0; i < job->nodes; i++) {
        struct running_job *other = lane_map->holders[nodes[i]][!lane];
        lane_map->holders[nodes[i]][lane] = running;
        mark_empty(lane_map, nodes[i], false);
        change_open_nodes(lane_map, other ? other : running, other ? -1 : 1, now_s);
    }
    for (int i = 0; i < running->partner_count; i++) {
        struct running_job *other = running->partners[i];
        other->partners[other->partner_count++] = running;
        update_exposure(other, profiles, now_s);
    }
    update_exposure(running, profiles, now_s);
    lane_map->starts++;
    return 0;
}

bool lane_map_leave(struct lane_map *lane_map, const struct profiles *profiles, uint32_t job_id,
                    double now_s, struct exposure *exposure)
{
    struct running_job *running = id_map_get(&lane_map->by_job, job_id);
    if (!running)
        return false;
    update_exposure(running, profiles, now_s);
    lane_map->auto_lanes -= running->job.automatic ? running->job.nodes : 0;
    for (int i = 0; i < running->job.nodes; i++) {
        int node = running->nodes[i];
        struct running_job *other = lane_map->holders[node][!running->lane];
        lane_map->holders[node][running->lane] = NULL;
        mark_empty(lane_map, node, !other);
        change_open_nodes(lane_map, other ? other : running, other ? 1 : -1, now_s);
    }
    for (int i = 0; i < running->partner_count; i++) {
        struct running_job *other = running->partners[i];
        int at = find_partner(other, running);
        other->partners[at] = other->partners[--other->partner_count];
        update_exposure(other, profiles, now_s);
    }
    bool observed = final_exposure(running, exposure);
    id_map_remove(&lane_map->by_job, job_id);
    running_job_destroy(running);
    return observed;
}

const struct sched_job *lane_map_job(const struct lane_map *lane_map, int node, int lane)
{
    const struct running_job *running = lane_map->holders[node][lane];
    return running ? &running->job : NULL;
}

int lane_map_partners(const struct lane_map *lane_map, uint32_t job_id,
                      const struct sched_job **partners, int room)
{
    const struct running_job *running = id_map_get(&lane_map->by_job, job_id);
    if (!running)
        return 0;
    for (int i = 0; i < MIN(room, running->partner_count); i++)
        partners[i] = &running->partners[i]->job;
    return running->partner_count;
}
