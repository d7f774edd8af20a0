#include "model/seating.h"

#include <math.h>
#include <stdlib.h>

#include "common/array.h"
#include "model/floor_private.h"

/* Once there is room enough, so many partners are compared and no more. That keeps the cost of a
 * decision apart from the size of the cluster. */
#define ENOUGH_CANDIDATES 32

/* What a partner of another size, or one that ends at another time, counts for in speed-up. The
 * first brings more neighbours, and either leaves lanes that suit nobody. */
#define SIZE_WEIGHT 0.1
#define END_WEIGHT 0.02
#define LAST_RESORT_PENALTY 100

struct candidate {
    const struct resident *host;
    struct match match;
    double score;
    int order; /* breaks ties, so that every qsort() gives the same answer */
};

struct search {
    const struct pairing *pairing;
    const struct pairing_request *request;
    struct seating seating;
    struct candidate *candidates;
    int count, room;
    int *nodes; /* NULL to count only */
};

static double mismatch(double a, double b)
{
    return a == b ? 0 : 1 - MIN(a, b) / MAX(a, b);
}

static double score_of(const struct pairing_request *request, const struct resident *host,
                       const struct match *match)
{
    const struct tenant *job = request->job;
    double left_s = MAX(1, host->started_s + host->tenant.time_limit_s - request->now_s);
    double sizes =
        1 - (double)MIN(job->nodes, host->open_nodes) / MAX(job->nodes, host->tenant.nodes);
    return (match->own + match->partners) / 2 - SIZE_WEIGHT * sizes -
           END_WEIGHT * mismatch(job->time_limit_s, left_s) -
           (match->last_resort ? LAST_RESORT_PENALTY : 0);
}

/* Lists up to `wanted` of the host's nodes on which the job could have the other lane. */
static int open_nodes(const struct search *search, const struct resident *host, int wanted,
                      int *nodes)
{
    const struct pairing_request *request = search->request;
    int lane = search->seating.lane, found = 0;
    for (int i = 0; i < host->tenant.nodes && found < wanted; i++) {
        int node = host->nodes[i];
        if (search->pairing->floor->holders[node][lane] ||
            !request->usable(node, lane, false, request->context))
            continue;
        if (nodes)
            nodes[found] = node;
        found++;
    }
    return found;
}

static int empty_nodes(const struct floor *floor, const struct pairing_request *request, int lane,
                       bool whole, int wanted, int *nodes)
{
    int found = 0;
    for (int node = floor_next_empty(floor, 0); node >= 0 && found < wanted;
         node = floor_next_empty(floor, node + 1)) {
        if (!request->usable(node, lane, whole, request->context))
            continue;
        if (nodes)
            nodes[found] = node;
        found++;
    }
    return found;
}

int seating_find_whole(const struct floor *floor, const struct pairing_request *request, int wanted,
                       int *nodes)
{
    return empty_nodes(floor, request, 0, true, wanted, nodes);
}

static bool add_candidate(struct search *search, const struct resident *host, struct match match)
{
    if (search->count == search->room) {
        int room = 2 * search->room + ENOUGH_CANDIDATES;
        void *larger = reallocarray(search->candidates, (size_t)room, sizeof *search->candidates);
        if (!larger)
            return false;
        search->candidates = larger;
        search->room = room;
    }
    search->candidates[search->count] =
        (struct candidate){host, match, score_of(search->request, host, &match), search->count};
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

static void gather_candidates(struct search *search)
{
    const struct tenant *job = search->request->job;
    const struct resident *host;
    int open = 0;
    TAILQ_FOREACH(host, &search->pairing->floor->hosts[!search->seating.lane], among_hosts)
    {
        if (open >= job->nodes && search->count >= ENOUGH_CANDIDATES)
            break;
        int found = open_nodes(search, host, MIN(job->nodes, host->open_nodes), NULL);
        if (found == 0)
            continue;
        struct match match = match_judge(search->pairing, job, &host->tenant);
        if (match.objection) {
            search->seating.objection = match.objection;
            search->seating.refused = &host->tenant;
        } else if (add_candidate(search, host, match)) {
            open += found;
        }
    }
    if (search->count > 1)
        qsort(search->candidates, (size_t)search->count, sizeof *search->candidates,
              by_falling_score);
}

static int *next_place(const struct search *search)
{
    return search->nodes ? search->nodes + search->seating.found : NULL;
}

static void take_partners(struct search *search, bool last_resort, int *most)
{
    struct seating *seating = &search->seating;
    int needed = search->request->job->nodes;
    for (int i = 0; i < search->count && seating->found < needed; i++) {
        const struct candidate *candidate = &search->candidates[i];
        if (candidate->match.last_resort != last_resort)
            continue;
        int taken =
            open_nodes(search, candidate->host, needed - seating->found, next_place(search));
        seating->found += taken;
        seating->merit += taken * candidate->score;
        seating->speedup = MIN(seating->speedup, candidate->match.own);
        if (taken > *most) {
            *most = taken;
            seating->partner = &candidate->host->tenant;
        }
    }
}

static struct seating search_lane(const struct pairing *pairing,
                                  const struct pairing_request *request, int lane, int *nodes)
{
    const struct tenant *job = request->job;
    struct search search = {pairing, request, {.lane = lane, .speedup = INFINITY}, .nodes = nodes};
    struct seating *seating = &search.seating;
    int most = 0;
    if (!job->spread)
        gather_candidates(&search);
    take_partners(&search, false, &most);
    seating->empty_nodes = empty_nodes(pairing->floor, request, lane, job->spread,
                                       job->nodes - seating->found, next_place(&search));
    seating->found += seating->empty_nodes;
    take_partners(&search, true, &most);
    if (!seating->partner)
        seating->speedup =
            pairing->adviser.forecast(pairing->adviser.knowledge, &job->app, NULL).speedup;
    free(search.candidates);
    return *seating;
}

struct seating seating_find(const struct pairing *pairing, const struct pairing_request *request,
                            int *nodes)
{
    int needed = request->job->nodes;
    struct seating first = search_lane(pairing, request, 0, nodes);
    struct seating second = search_lane(pairing, request, 1, NULL);
    if (second.found == needed && (first.found < needed || second.merit > first.merit))
        return search_lane(pairing, request, 1, nodes);
    return first.found < needed && !first.refused ? second : first;
}
