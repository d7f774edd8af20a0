#include "model/sched/node_search.h"

#include <math.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "model/sched/lane_map_private.h"

/* Once there is room enough, so many partners are compared and no more. That keeps the cost of a
 * decision apart from the size of the cluster. */
#define ENOUGH_CANDIDATES 32

/* What a partner of another size, or one that ends at another time, counts for in speed-up. The
 * first brings more neighbours, and either leaves lanes that suit nobody. */
#define SIZE_WEIGHT 0.1
#define END_WEIGHT 0.02
#define LAST_RESORT_PENALTY 100

struct candidate {
    const struct running_job *running;
    struct pair_rating rating;
    double score;
    int order; /* breaks ties, so that every qsort() gives the same answer */
};

struct search {
    const struct pairing *pairing;
    const struct pairing_request *request;
    struct node_search result;
    struct candidate *candidates;
    int count, room;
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

/* Lists up to `wanted` of the host's nodes on which the job could have the other lane. */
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

static int empty_nodes(const struct lane_map *lane_map, const struct pairing_request *request,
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

int node_search_whole(const struct lane_map *lane_map, const struct pairing_request *request,
                      int wanted, int *nodes)
{
    return empty_nodes(lane_map, request, 0, true, wanted, nodes);
}

static bool add_candidate(struct search *search, const struct running_job *running,
                          struct pair_rating rating)
{
    if (search->count == search->room) {
        int room = 2 * search->room + ENOUGH_CANDIDATES;
        void *larger = reallocarray(search->candidates, (size_t)room, sizeof *search->candidates);
        if (!larger)
            return false;
        search->candidates = larger;
        search->room = room;
    }
    search->candidates[search->count] = (struct candidate){
        running, rating, score_of(search->request, running, &rating), search->count};
    search->count++;
    return true;
}

static int by_falling_score(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return first->order - second->order;
}

static void find_candidates(struct search *search)
{
    const struct sched_job *job = search->request->job;
    const struct running_job *running;
    int open = 0;
    TAILQ_FOREACH(running, &search->pairing->lane_map->open_jobs[!search->result.lane], open_link)
    {
        if (open >= job->nodes && search->count >= ENOUGH_CANDIDATES)
            break;
        int found = open_nodes(search, running, MIN(job->nodes, running->open_nodes), NULL);
        if (found == 0)
            continue;
        struct pair_rating rating = pairing_rate(search->pairing, job, &running->job);
        if (rating.reason) {
            search->result.reason = rating.reason;
            search->result.rejected = &running->job;
        } else if (add_candidate(search, running, rating)) {
            open += found;
        }
    }
    if (search->count > 1)
        qsort(search->candidates, (size_t)search->count, sizeof *search->candidates,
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
    for (int i = 0; i < search->count && result->found < needed; i++) {
        const struct candidate *candidate = &search->candidates[i];
        if (candidate->rating.last_resort != last_resort)
            continue;
        int taken =
            open_nodes(search, candidate->running, needed - result->found, next_slot(search));
        result->found += taken;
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
    result->empty_nodes = empty_nodes(pairing->lane_map, request, lane, job->spread,
                                      job->nodes - result->found, next_slot(&search));
    result->found += result->empty_nodes;
    take_partners(&search, true, &most);
    if (!result->partner)
        result->speedup = pairing->model.predict(pairing->model.context, &job->app, NULL).speedup;
    free(search.candidates);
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
