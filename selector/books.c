#include "selector/books.h"

#include "common/util/hash.h"
#include "selector/job.h"

static const struct geometry *geometry_at(struct books *books, int node)
{
    struct occupancy *occupancy = &books->nodes[node];
    const struct geometry *now = geometry_find(&books->geometries, node_record_table_ptr[node]);
    if (occupancy->geometry != now) {
        books->stale |= occupancy->jobs > 0;
        occupancy->geometry = now;
    }
    return now;
}

const struct lane *books_lane(struct books *books, int node, enum lane_kind kind, int lane)
{
    return &geometry_at(books, node)->lanes[kind][lane];
}

struct seat *books_seat(const struct books *books, uint32_t job_id)
{
    return id_map_get(&books->by_job, job_id);
}

bool books_has_stranger(const struct books *books, int node)
{
    const struct occupancy *occupancy = &books->nodes[node];
    return occupancy->jobs > !!occupancy->holders[0] + !!occupancy->holders[1];
}

static bool is_protected(const struct seat *seat)
{
    return seat && seat->lane != JOB_STATE_NO_LANE && seat->job_state.protect_permille > 0;
}

void books_clear_protected(const struct books *books, bitstr_t *nodes)
{
    int count = books->protected_count ? MIN(books->node_count, (int)bit_size(nodes)) : 0;
    for (int node = 0; node < count; node++)
        for (int lane = 0; lane < LANE_COUNT; lane++)
            if (is_protected(books->nodes[node].holders[lane]))
                bit_clear(nodes, node);
}

/* Reading a job's resources */

/* `first` is where the node's cores begin in `held`. Returns whether there are any. */
static bool note_cores(struct books *books, struct stake *stake, bitstr_t *held, int first)
{
    const struct geometry *geometry = geometry_at(books, stake->node);
    int count = MIN(geometry->cores, (int)bit_size(held) - first);
    bool any = false;
    for (int core = 0; core < count; core++) {
        if (!bit_test(held, first + core))
            continue;
        any = true;
        for (int kind = 0; kind < LANE_KIND_COUNT; kind++)
            for (int lane = 0; lane < LANE_COUNT; lane++)
                if (!stake->touches[kind][lane])
                    stake->touches[kind][lane] = bit_test(geometry->lanes[kind][lane].cores, core);
    }
    return any;
}

static struct seat *seat_create(struct books *books, const job_record_t *job)
{
    const job_resources_t *resources = job->job_resrcs;
    if (!job->details || !resources || !resources->node_bitmap || !resources->core_bitmap)
        return NULL;
    struct seat *seat = xmalloc(sizeof *seat + resources->nhosts * sizeof seat->stakes[0]);
    seat->job_id = job->job_id;
    seat->lane = JOB_STATE_NO_LANE;

    uint32_t host = 0;
    int first_core = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        if (host == resources->nhosts || node >= books->node_count || !node_record_table_ptr[node])
            break;
        struct stake *stake = &seat->stakes[seat->stake_count];
        stake->node = node;
        stake->memory_mb = resources->memory_allocated ? resources->memory_allocated[host] : 0;
        seat->stake_count += note_cores(books, stake, resources->core_bitmap, first_core);
        first_core += node_record_table_ptr[node]->tot_cores;
        host++;
    }
    if (seat->stake_count == 0)
        xfree(seat);
    return seat;
}

/* The lane that the job keeps to on all its nodes, if there is one. */
static int only_lane(const struct seat *seat)
{
    if (seat->job_state.spread)
        return 0;
    enum lane_kind kind = lane_kind_of(&seat->job_state);
    int lane = seat->stakes[0].touches[kind][1];
    for (int i = 0; i < seat->stake_count; i++)
        if (seat->stakes[i].touches[kind][!lane])
            return JOB_STATE_NO_LANE;
    return lane;
}

/* Coming and going */

static void step_on_floor(struct books *books, const struct profiles *profiles, struct seat *seat,
                          const job_record_t *job)
{
    int lane = only_lane(seat);
    if (lane == JOB_STATE_NO_LANE)
        return;
    int *nodes = xcalloc(seat->stake_count, sizeof *nodes);
    for (int i = 0; i < seat->stake_count; i++)
        nodes[i] = seat->stakes[i].node;
    struct sched_job sched_job =
        job_to_sched_job(job, &seat->job_state, profiles, seat->stake_count);
    if (lane_map_enter(books->lane_map, profiles, &sched_job, nodes, lane, (double)job->start_time,
                       (double)time(NULL)) == 0)
        seat->lane = lane;
    xfree(nodes);
}

static void note_crowding(struct books *books, int node)
{
    struct seat **holders = books->nodes[node].holders;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (holders[lane] && books_has_stranger(books, node))
            holders[lane]->crowded = true;
}

/* `sign` is 1 to add the seat to its nodes, and -1 to take it away. */
static void count_seat(struct books *books, struct seat *seat, int sign)
{
    books->protected_count += sign * is_protected(seat);
    for (int i = 0; i < seat->stake_count; i++) {
        const struct stake *stake = &seat->stakes[i];
        struct occupancy *occupancy = &books->nodes[stake->node];
        occupancy->jobs += sign;
        occupancy->memory_mb += (uint64_t)sign * stake->memory_mb;
        for (int kind = 0; kind < LANE_KIND_COUNT; kind++)
            for (int lane = 0; lane < LANE_COUNT; lane++)
                occupancy->jobs_on[kind][lane] += sign * stake->touches[kind][lane];
        if (seat->lane != JOB_STATE_NO_LANE)
            occupancy->holders[seat->lane] = sign > 0 ? seat : NULL;
        note_crowding(books, stake->node);
    }
}

static bool same_nodes(const struct seat *a, const struct seat *b)
{
    bool same = a->stake_count == b->stake_count;
    for (int i = 0; same && i < a->stake_count; i++)
        same = a->stakes[i].node == b->stakes[i].node;
    return same;
}

struct seat *books_enter(struct books *books, const struct profiles *profiles,
                         const job_record_t *job)
{
    struct seat *seat = seat_create(books, job);
    /* Slurm names every job again when it rereads its configuration. Their past must survive. */
    struct seat *old = books_seat(books, job->job_id);
    if (old && seat && old->lane != JOB_STATE_NO_LANE && same_nodes(old, seat)) {
        xfree(seat);
        return old;
    }
    books_leave(books, profiles, job->job_id, NULL);
    if (!seat || id_map_put(&books->by_job, job->job_id, seat) < 0) {
        xfree(seat);
        return NULL;
    }
    LIST_INSERT_HEAD(&books->seats, seat, among_all);
    if (job_state_parse(job->admin_comment, &seat->job_state))
        step_on_floor(books, profiles, seat, job);
    count_seat(books, seat, 1);
    return seat;
}

bool books_leave(struct books *books, const struct profiles *profiles, uint32_t job_id,
                 struct exposure *exposure)
{
    struct seat *seat = books_seat(books, job_id);
    if (!seat)
        return false;
    bool known = lane_map_leave(books->lane_map, profiles, job_id, (double)time(NULL), exposure) &&
                 !seat->crowded;
    count_seat(books, seat, -1);
    id_map_remove(&books->by_job, job_id);
    LIST_REMOVE(seat, among_all);
    xfree(seat);
    return known;
}

/* Starting anew */

void books_clear(struct books *books)
{
    for (struct seat *seat = LIST_FIRST(&books->seats), *next; seat; seat = next) {
        next = LIST_NEXT(seat, among_all);
        xfree(seat);
    }
    id_map_clear(&books->by_job);
    lane_map_destroy(books->lane_map);
    geometry_destroy_all(&books->geometries);
    xfree(books->nodes);
    *books = (struct books){0};
}

static uint64_t fingerprint_nodes(void)
{
    uint64_t fingerprint = 1;
    for (int i = 0; i < node_record_count; i++) {
        const node_record_t *node = node_record_table_ptr[i];
        if (node && node->name)
            fingerprint += hash_string(node->name) + node->tot_cores;
        fingerprint = hash_mix(fingerprint);
    }
    return fingerprint;
}

bool books_follow_nodes(struct books *books, const struct profiles *profiles)
{
    uint64_t fingerprint = fingerprint_nodes();
    if (books->lane_map && !books->stale && fingerprint == books->fingerprint)
        return true;
    books_clear(books);
    if (!(books->lane_map = lane_map_create(node_record_count)))
        return false;
    books->fingerprint = fingerprint;
    books->node_count = node_record_count;
    books->nodes = xcalloc(node_record_count + 1, sizeof *books->nodes);

    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (job_record_t *job; (job = list_next(jobs));)
        if (IS_JOB_RUNNING(job) || (IS_JOB_SUSPENDED(job) && job->priority))
            books_enter(books, profiles, job);
    list_iterator_destroy(jobs);
    return true;
}
