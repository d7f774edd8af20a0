#include "model/floor_private.h"

#include <math.h>
#include <stdlib.h>

#include "common/array.h"

#define WORD_BITS 64
#define SLOWEST_SPEED 0.5 /* beside a partner, that a time limit allows for */
#define SEEN_ENOUGH 0.75  /* of a job's time, for its exposure to stand for all of it */

static void mark_empty(struct floor *floor, int node, bool empty)
{
    uint64_t bit = UINT64_C(1) << node % WORD_BITS, *word = &floor->empty[node / WORD_BITS];
    *word = empty ? *word | bit : *word & ~bit;
}

int floor_next_empty(const struct floor *floor, int from)
{
    for (; from < floor->node_count; from += WORD_BITS - from % WORD_BITS) {
        uint64_t bits = floor->empty[from / WORD_BITS] >> from % WORD_BITS;
        if (bits)
            return from + __builtin_ctzll(bits);
    }
    return -1;
}

struct floor *floor_create(int node_count)
{
    struct floor *floor = calloc(1, sizeof *floor);
    if (!floor)
        return NULL;
    floor->holders = calloc((size_t)node_count + 1, sizeof *floor->holders);
    floor->empty = calloc((size_t)node_count / WORD_BITS + 1, sizeof *floor->empty);
    if (!floor->holders || !floor->empty) {
        floor_destroy(floor);
        return NULL;
    }
    floor->node_count = node_count;
    for (int node = 0; node < node_count; node++)
        mark_empty(floor, node, true);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&floor->hosts[lane]);
    return floor;
}

static void resident_destroy(struct resident *resident)
{
    if (!resident)
        return;
    free(resident->nodes);
    free(resident->neighbours);
    free(resident);
}

void floor_destroy(struct floor *floor)
{
    if (!floor)
        return;
    for (int node = 0; node < floor->node_count; node++) {
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            struct resident *resident = floor->holders[node][lane];
            for (int i = 0; resident && i < resident->tenant.nodes; i++)
                floor->holders[resident->nodes[i]][lane] = NULL;
            resident_destroy(resident);
        }
    }
    id_map_clear(&floor->by_job);
    free(floor->holders);
    free(floor->empty);
    free(floor);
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
static void take_stock(struct resident *resident, const struct profiles *profiles, double now_s)
{
    double passed_s = MAX(0, now_s - resident->noted_s);
    resident->noted_s = now_s;
    resident->grace_s += resident->grace_rate * passed_s;
    if (!resident->worst)
        resident->alone_s += passed_s;
    else if (!resident->steered)
        add_seconds(&resident->seconds, resident->worst, passed_s);

    double lowest = INFINITY, share = 1;
    resident->steered = resident->tenant.protect_pct > 0;
    resident->worst = 0;
    for (int i = 0; i < resident->neighbour_count; i++) {
        const struct tenant *other = &resident->neighbours[i]->tenant;
        double speedup = profiles_forecast(profiles, &resident->tenant.app, &other->app).speedup;
        if (speedup < lowest) {
            lowest = speedup;
            resident->worst = other->app.id;
        }
        if (other->protect_pct > 0) {
            resident->steered = true;
            share = MIN(share, other->min_share); /* all nodes pause it at the same moments */
        }
    }
    resident->grace_rate = resident->worst ? 1 - SLOWEST_SPEED * share : 0;
}

static bool sum_up(const struct resident *resident, struct exposure *exposure)
{
    double seen_s = resident->alone_s;
    for (int i = 0; i < RUN_MAX_PARTNERS; i++)
        seen_s += resident->seconds.with[i].share;
    if (seen_s < SEEN_ENOUGH * (resident->noted_s - resident->started_s))
        return false;
    if (exposure)
        *exposure = resident->seconds;
    for (int i = 0; exposure && seen_s > 0 && i < RUN_MAX_PARTNERS; i++)
        exposure->with[i].share /= seen_s;
    return true;
}

/* Coming and going */

static void change_open_nodes(struct floor *floor, struct resident *resident, int change)
{
    bool was_host = resident->open_nodes > 0;
    resident->open_nodes += change;
    if (resident->tenant.spread || was_host == (resident->open_nodes > 0))
        return;
    if (was_host)
        TAILQ_REMOVE(&floor->hosts[resident->lane], resident, among_hosts);
    else
        TAILQ_INSERT_HEAD(&floor->hosts[resident->lane], resident, among_hosts);
}

static int reserve_neighbour(struct resident *resident)
{
    if (resident->neighbour_count < resident->neighbour_room)
        return 0;
    int room = 2 * resident->neighbour_room + 2;
    void *larger = reallocarray(resident->neighbours, (size_t)room, sizeof(struct resident *));
    if (!larger)
        return -1;
    resident->neighbours = larger;
    resident->neighbour_room = room;
    return 0;
}

static int find_neighbour(const struct resident *resident, const struct resident *other)
{
    int at = resident->neighbour_count - 1;
    while (at >= 0 && resident->neighbours[at] != other)
        at--;
    return at;
}

/* Does all that can fail, and nothing that shows on the floor. */
static int prepare(const struct floor *floor, struct resident *resident, const int *nodes)
{
    if (!(resident->nodes = calloc((size_t)resident->tenant.nodes, sizeof *nodes)))
        return -1;
    for (int i = 0; i < resident->tenant.nodes; i++) {
        int node = resident->nodes[i] = nodes[i];
        if (node < 0 || node >= floor->node_count || floor->holders[node][resident->lane])
            return -1;
        struct resident *other = floor->holders[node][!resident->lane];
        if (!other || find_neighbour(resident, other) >= 0)
            continue;
        if (reserve_neighbour(resident) < 0 || reserve_neighbour(other) < 0)
            return -1;
        resident->neighbours[resident->neighbour_count++] = other;
    }
    return 0;
}

int floor_enter(struct floor *floor, const struct profiles *profiles, const struct tenant *tenant,
                const int *nodes, int lane, double started_s, double now_s)
{
    if (tenant->nodes < 1 || id_map_get(&floor->by_job, tenant->job_id))
        return -1;
    struct resident *resident = malloc(sizeof *resident);
    if (!resident)
        return -1;
    *resident = (struct resident){
        .tenant = *tenant, .lane = lane, .started_s = started_s, .noted_s = now_s};
    if (prepare(floor, resident, nodes) < 0 ||
        id_map_put(&floor->by_job, tenant->job_id, resident) < 0) {
        resident_destroy(resident);
        return -1;
    }

    for (int i = 0; i < tenant->nodes; i++) {
        struct resident *other = floor->holders[nodes[i]][!lane];
        floor->holders[nodes[i]][lane] = resident;
        mark_empty(floor, nodes[i], false);
        change_open_nodes(floor, other ? other : resident, other ? -1 : 1);
    }
    for (int i = 0; i < resident->neighbour_count; i++) {
        struct resident *other = resident->neighbours[i];
        other->neighbours[other->neighbour_count++] = resident;
        take_stock(other, profiles, now_s);
    }
    take_stock(resident, profiles, now_s);
    /* Whom it ran beside before a restart is not known, and it must not lose its grace. */
    if (!tenant->spread)
        resident->grace_s =
            MAX(1 - SLOWEST_SPEED, resident->grace_rate) * MAX(0, now_s - started_s);
    floor->starts++;
    return 0;
}

bool floor_leave(struct floor *floor, const struct profiles *profiles, uint32_t job_id,
                 double now_s, struct exposure *exposure)
{
    struct resident *resident = id_map_get(&floor->by_job, job_id);
    if (!resident)
        return false;
    take_stock(resident, profiles, now_s);
    for (int i = 0; i < resident->tenant.nodes; i++) {
        int node = resident->nodes[i];
        struct resident *other = floor->holders[node][!resident->lane];
        floor->holders[node][resident->lane] = NULL;
        mark_empty(floor, node, !other);
        change_open_nodes(floor, other ? other : resident, other ? 1 : -1);
    }
    for (int i = 0; i < resident->neighbour_count; i++) {
        struct resident *other = resident->neighbours[i];
        int at = find_neighbour(other, resident);
        other->neighbours[at] = other->neighbours[--other->neighbour_count];
        take_stock(other, profiles, now_s);
    }
    bool seen = sum_up(resident, exposure);
    id_map_remove(&floor->by_job, job_id);
    resident_destroy(resident);
    return seen;
}

const struct tenant *floor_tenant(const struct floor *floor, int node, int lane)
{
    const struct resident *resident = floor->holders[node][lane];
    return resident ? &resident->tenant : NULL;
}

int floor_neighbours(const struct floor *floor, uint32_t job_id, const struct tenant **neighbours,
                     int room)
{
    const struct resident *resident = id_map_get(&floor->by_job, job_id);
    if (!resident)
        return 0;
    for (int i = 0; i < MIN(room, resident->neighbour_count); i++)
        neighbours[i] = &resident->neighbours[i]->tenant;
    return resident->neighbour_count;
}

double floor_grace_s(const struct floor *floor, uint32_t job_id, double now_s)
{
    const struct resident *resident = id_map_get(&floor->by_job, job_id);
    if (!resident)
        return 0;
    return resident->grace_s + resident->grace_rate * MAX(0, now_s - resident->noted_s);
}
