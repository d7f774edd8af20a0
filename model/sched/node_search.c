#include "model/sched/node_search.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/vector.h"
#include "model/sched/lane_map_private.h"

/* Once enough nodes are found, at most this many partners are compared. That makes the cost of a
 * decision independent of the size of the cluster. */
#define ENOUGH_CANDIDATES 32

/* The penalties, in units of speed-up, for a partner of another size or with another end time. The
 * first means more partners, and both leave lanes that suit no job. */
#define SIZE_WEIGHT 0.1
#define END_WEIGHT 0.02
#define LAST_RESORT_PENALTY 100

struct candidate {
    const struct running_job *running;
    struct pair_rating rating;
    double score;
    size_t order; /* breaks ties, so that every qsort() gives the same answer */
};

struct search {
    const struct pairing *pairing;
    const struct pairing_request *request;
    struct node_search result;
    VECTOR(struct candidate) candidates;
    int *nodes; /* NULL to count only */
};

static double mismatch(double a, double b)
{
    return a == b ? 0 : 1 - MIN(a, b) / MAX(a, b);
}

static double score_of(const struct pairing_request *request, const struct running_job *running,
                       const struct pair_rating *rating)
{
    const struct sched_job *job = request->job;
    double left_s = MAX(1, running->started_s + running->job.time_limit_s - request->now_s);
    double sizes =
        1 - (double)MIN(job->nodes, running->open_nodes) / MAX(job->nodes, running->job.nodes);
    return (rating->speedup + rating->partner_speedup) / 2 - SIZE_WEIGHT * sizes -
           END_WEIGHT * mismatch(job->time_limit_s, left_s) -
           (rating->last_resort ? LAST_RESORT_PENALTY : 0);
}

/* Lists up to `wanted` of a running job's nodes on which the new job could have the other lane. */
static int open_nodes(const struct search *search, const struct running_job *running, int wanted,
                      int *nodes)
{
    const struct pairing_request *request = search->request;
    int lane = search->result.lane, found = 0;
    for (int i = 0; i < running->job.nodes && found < wanted; i++) {
        int node = running->nodes[i];
        if (search->pairing->lane_map->holders[node][lane] ||
            !request->usable(node, lane, false, request->context))
            continue;
        if (nodes)
            nodes[found] = node;
        found++;
    }
    return found;
}

int node_search_empty(const struct lane_map *lane_map, const struct pairing_request *request,
                      int lane, bool whole, int wanted, int *nodes)
{
    int found = 0;
    for (int node = lane_map_next_empty(lane_map, 0); node >= 0 && found < wanted;
         node = lane_map_next_empty(lane_map, node + 1)) {
        if (!request->usable(node, lane, whole, request->context))
            continue;
        if (nodes)
            nodes[found] = node;
        found++;
    }
    return found;
}

static int by_falling_score(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

static void find_candidates(struct search *search)
{
    const struct sched_job *job = search->request->job;
    const struct running_job *running;
    int open = 0;
    TAILQ_FOREACH(running, &search->pairing->lane_map->open_jobs[!search->result.lane], open_link)
    {
        if (open >= job->nodes && search->candidates.count >= ENOUGH_CANDIDATES)
            break;
        int found = open_nodes(search, running, MIN(job->nodes, running->open_nodes), NULL);
        if (found == 0)
            continue;
        struct pair_rating rating = pairing_rate(search->pairing, job, &running->job);
        if (rating.reason) {
            search->result.reason = rating.reason;
            search->result.rejected = &running->job;
            continue;
        }
        struct candidate candidate = {running, rating, score_of(search->request, running, &rating),
                                      search->candidates.count};
        if (vector_push(&search->candidates, candidate))
            open += found;
    }
    if (search->candidates.count > 1)
        qsort(search->candidates.items, search->candidates.count, sizeof(struct candidate),
              by_falling_score);
}

static int *next_slot(const struct search *search)
{
    return search->nodes ? search->nodes + search->result.found : NULL;
}

static void take_partners(struct search *search, bool last_resort, int *most)
{
    struct node_search *result = &search->result;
    int needed = search->request->job->nodes;
    for (size_t i = 0; i < search->candidates.count && result->found < needed; i++) {
        const struct candidate *candidate = &search->candidates.items[i];
        if (candidate->rating.last_resort != last_resort)
            continue;
        int taken =
            open_nodes(search, candidate->running, needed - result->found, next_slot(search));
        result->found += taken;
        result->joint_speedup +=
            taken * (candidate->rating.speedup + candidate->rating.partner_speedup) / 2;
        result->score += taken * candidate->score;
        result->speedup = MIN(result->speedup, candidate->rating.speedup);
        if (taken > *most) {
            *most = taken;
            result->partner = &candidate->running->job;
        }
    }
}

static struct node_search search_lane(const struct pairing *pairing,
                                      const struct pairing_request *request, int lane, int *nodes)
{
    const struct sched_job *job = request->job;
    struct search search = {pairing, request, {.lane = lane, .speedup = INFINITY}, .nodes = nodes};
    struct node_search *result = &search.result;
    int most = 0;
    if (!job->spread)
        find_candidates(&search);
    take_partners(&search, false, &most);
    result->empty_nodes = node_search_empty(pairing->lane_map, request, lane, job->spread,
                                            job->nodes - result->found, next_slot(&search));
    result->found += result->empty_nodes;
    take_partners(&search, true, &most);
    result->joint_speedup /= MAX(result->found - result->empty_nodes, 1);
    if (!result->partner)
        result->speedup = pairing->model.predict(pairing->model.context, &job->app, NULL).speedup;
    free(search.candidates.items);
    return *result;
}

struct node_search node_search_lane(const struct pairing *pairing,
                                    const struct pairing_request *request, int *nodes)
{
    int needed = request->job->nodes;
    struct node_search first = search_lane(pairing, request, 0, nodes);
    struct node_search second = search_lane(pairing, request, 1, NULL);
    if (second.found == needed && (first.found < needed || second.score > first.score))
        return search_lane(pairing, request, 1, nodes);
    return first.found < needed && !first.rejected ? second : first;
}
