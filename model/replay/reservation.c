#include "model/replay/reservation.h"

#include <math.h>
#include <stdlib.h>

#include "model/sched/lane_map_private.h"

#define WHOLE LANE_COUNT /* an option is a lane's number, or this for the whole node */

/* A mark is set if it equals the current round, so marks never need clearing. */
struct node_marks {
    long released[LANE_COUNT];
    long ready[LANE_COUNT + 1];
    long reserved;
};

struct search {
    struct reservation *reservation;
    const struct pairing *pairing;
    const struct sched_job *job;
    const struct sched_job *last_partner; /* cached with `acceptable`; the next is often the same */
    bool acceptable;
};

struct reservation *reservation_create(int nodes)
{
    struct reservation *reservation = calloc(1, sizeof *reservation);
    if (!reservation)
        return NULL;
    bool allocated = (reservation->marks = calloc((size_t)nodes, sizeof *reservation->marks));
    for (int option = 0; option <= WHOLE && allocated; option++)
        allocated = (reservation->ready[option] = calloc((size_t)nodes, sizeof(int)));
    if (allocated)
        return reservation;
    reservation_destroy(reservation);
    return NULL;
}

void reservation_destroy(struct reservation *reservation)
{
    if (!reservation)
        return;
    for (int option = 0; option <= WHOLE; option++)
        free(reservation->ready[option]);
    free(reservation->marks);
    free(reservation);
}

bool reservation_holds(const struct reservation *reservation, int node)
{
    return reservation->marks[node].reserved == reservation->round;
}

static void mark_ready(struct reservation *reservation, int node, int option)
{
    if (reservation->marks[node].ready[option] == reservation->round)
        return;
    reservation->marks[node].ready[option] = reservation->round;
    reservation->ready[option][reservation->ready_count[option]++] = node;
}

static bool accepts(struct search *search, const struct sched_job *partner)
{
    if (partner != search->last_partner)
        search->acceptable = !pairing_rate(search->pairing, search->job, partner).reason;
    search->last_partner = partner;
    return search->acceptable;
}

/* Records the options that the job has on the node once the released jobs are gone. */
static void inspect(struct search *search, int node)
{
    struct reservation *reservation = search->reservation;
    const struct sched_job *staying[LANE_COUNT];
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        bool released = reservation->marks[node].released[lane] == reservation->round;
        const struct running_job *holder = search->pairing->lane_map->holders[node][lane];
        staying[lane] = holder && !released ? &holder->job : NULL;
    }
    if (!staying[0] && !staying[1])
        mark_ready(reservation, node, WHOLE);
    for (int lane = 0; lane < LANE_COUNT && !search->job->spread; lane++)
        if (!staying[lane] && (!staying[!lane] || accepts(search, staying[!lane])))
            mark_ready(reservation, node, lane);
}

static void inspect_free_nodes(struct search *search)
{
    const struct lane_map *lane_map = search->pairing->lane_map;
    for (int node = lane_map_next_empty(lane_map, 0); node >= 0;
         node = lane_map_next_empty(lane_map, node + 1))
        inspect(search, node);
    for (int lane = 0; lane < LANE_COUNT && !search->job->spread; lane++) {
        const struct running_job *running;
        TAILQ_FOREACH(running, &lane_map->open_jobs[lane], open_link)
        for (int i = 0; i < running->job.nodes; i++)
            inspect(search, running->nodes[i]);
    }
}

/* The option with which the job fits, or -1. */
static int find_option(const struct reservation *reservation, const struct sched_job *job)
{
    for (int lane = 0; lane < LANE_COUNT && !job->spread; lane++)
        if (reservation->ready_count[lane] >= job->nodes)
            return lane;
    return reservation->ready_count[WHOLE] >= job->nodes ? WHOLE : -1;
}

/* Reserves the nodes that come free last, which leaves the most to later jobs. */
static void take(struct reservation *reservation, const struct cluster *cluster, int option,
                 int count)
{
    reservation->spare_nodes = cluster->empty_nodes;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        reservation->spare_lanes[lane] = cluster->open_lanes[lane];
    for (int i = reservation->ready_count[option] - count; i < reservation->ready_count[option];
         i++) {
        int node = reservation->ready[option][i];
        const struct sched_job *first = lane_map_job(cluster->lane_map, node, 0);
        const struct sched_job *second = lane_map_job(cluster->lane_map, node, 1);
        reservation->marks[node].reserved = reservation->round;
        if (!first && !second)
            reservation->spare_nodes--;
        else if ((!first || !second) && !(first ? first : second)->spread)
            reservation->spare_lanes[first ? 1 : 0]--;
    }
}

void reservation_make(struct reservation *reservation, const struct cluster *cluster,
                      const struct pairing *pairing, const struct sched_job *job)
{
    struct search search = {reservation, pairing, job, NULL, false};
    reservation->round++;
    reservation->start_s = cluster->now_s;
    for (int option = 0; option <= WHOLE; option++)
        reservation->ready_count[option] = 0;
    inspect_free_nodes(&search);

    for (int i = cluster->limits.count - 1; i >= 0; i--) {
        const struct sim_job *running = cluster->limits.events[i].running;
        if (running->limit_s > reservation->start_s && find_option(reservation, job) >= 0)
            break;
        reservation->start_s = fmax(reservation->start_s, running->limit_s);
        for (int k = 0; k < running->job.nodes; k++) {
            reservation->marks[running->nodes[k]].released[running->lane] = reservation->round;
            inspect(&search, running->nodes[k]);
        }
    }
    int option = find_option(reservation, job);
    take(reservation, cluster, option, job->nodes);
}
