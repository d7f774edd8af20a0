#include "model/replay/reservation.h"

#include <math.h>
#include <stdlib.h>

#include "model/sched/lane_map_private.h"

#define WHOLE LANE_COUNT /* beside the lanes, as a way to have a node */

/* A mark counts if it is the number of the present round, so none needs clearing. */
struct node_marks {
    long released[LANE_COUNT];
    long ready[LANE_COUNT + 1];
    long reserved;
};

struct outlook {
    struct reservation *reservation;
    const struct pairing *pairing;
    const struct sched_job *job;
    const struct sched_job *judged; /* the last neighbour asked about; the next is often the same */
    bool acceptable;
};

struct reservation *reservation_create(int nodes)
{
    struct reservation *reservation = calloc(1, sizeof *reservation);
    if (!reservation)
        return NULL;
    bool whole = (reservation->marks = calloc((size_t)nodes, sizeof *reservation->marks));
    for (int way = 0; way <= WHOLE && whole; way++)
        whole = (reservation->ready[way] = calloc((size_t)nodes, sizeof(int)));
    if (whole)
        return reservation;
    reservation_destroy(reservation);
    return NULL;
}

void reservation_destroy(struct reservation *reservation)
{
    if (!reservation)
        return;
    for (int way = 0; way <= WHOLE; way++)
        free(reservation->ready[way]);
    free(reservation->marks);
    free(reservation);
}

bool reservation_holds(const struct reservation *reservation, int node)
{
    return reservation->marks[node].reserved == reservation->round;
}

static void mark_ready(struct reservation *reservation, int node, int way)
{
    if (reservation->marks[node].ready[way] == reservation->round)
        return;
    reservation->marks[node].ready[way] = reservation->round;
    reservation->ready[way][reservation->ready_count[way]++] = node;
}

static bool accepts(struct outlook *outlook, const struct sched_job *neighbour)
{
    if (neighbour != outlook->judged)
        outlook->acceptable = !pairing_check(outlook->pairing, outlook->job, neighbour);
    outlook->judged = neighbour;
    return outlook->acceptable;
}

/* Notes the ways in which the job could have the node, once the released jobs are gone. */
static void inspect(struct outlook *outlook, int node)
{
    struct reservation *reservation = outlook->reservation;
    const struct sched_job *staying[LANE_COUNT];
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        bool released = reservation->marks[node].released[lane] == reservation->round;
        const struct running_job *holder = outlook->pairing->lane_map->holders[node][lane];
        staying[lane] = holder && !released ? &holder->sched_job : NULL;
    }
    if (!staying[0] && !staying[1])
        mark_ready(reservation, node, WHOLE);
    for (int lane = 0; lane < LANE_COUNT && !outlook->job->spread; lane++)
        if (!staying[lane] && (!staying[!lane] || accepts(outlook, staying[!lane])))
            mark_ready(reservation, node, lane);
}

static void inspect_free_nodes(struct outlook *outlook)
{
    const struct lane_map *lane_map = outlook->pairing->lane_map;
    for (int node = lane_map_next_empty(lane_map, 0); node >= 0;
         node = lane_map_next_empty(lane_map, node + 1))
        inspect(outlook, node);
    for (int lane = 0; lane < LANE_COUNT && !outlook->job->spread; lane++) {
        const struct running_job *host;
        TAILQ_FOREACH(host, &lane_map->hosts[lane], among_hosts)
        for (int i = 0; i < host->sched_job.nodes; i++)
            inspect(outlook, host->nodes[i]);
    }
}

/* The way in which the job fits, or -1. */
static int find_way(const struct reservation *reservation, const struct sched_job *job)
{
    for (int lane = 0; lane < LANE_COUNT && !job->spread; lane++)
        if (reservation->ready_count[lane] >= job->nodes)
            return lane;
    return reservation->ready_count[WHOLE] >= job->nodes ? WHOLE : -1;
}

/* Takes the nodes that come free last, which leaves as much as can be to later jobs. */
static void take(struct reservation *reservation, const struct cluster *cluster, int way, int count)
{
    reservation->spare_nodes = cluster->empty_nodes;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        reservation->spare_lanes[lane] = cluster->open_lanes[lane];
    for (int i = reservation->ready_count[way] - count; i < reservation->ready_count[way]; i++) {
        int node = reservation->ready[way][i];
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
    struct outlook outlook = {reservation, pairing, job, NULL, false};
    reservation->round++;
    reservation->start_s = cluster->now_s;
    for (int way = 0; way <= WHOLE; way++)
        reservation->ready_count[way] = 0;
    inspect_free_nodes(&outlook);

    for (int i = cluster->limits.count - 1; i >= 0; i--) {
        const struct runner *runner = cluster->limits.events[i].runner;
        if (runner->limit_s > reservation->start_s && find_way(reservation, job) >= 0)
            break;
        reservation->start_s = fmax(reservation->start_s, runner->limit_s);
        for (int k = 0; k < runner->sched_job.nodes; k++) {
            reservation->marks[runner->nodes[k]].released[runner->lane] = reservation->round;
            inspect(&outlook, runner->nodes[k]);
        }
    }
    int way = find_way(reservation, job);
    take(reservation, cluster, way, job->nodes);
}
