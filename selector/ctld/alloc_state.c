#include "selector/ctld/alloc_state.h"

#include "common/util/hash.h"
#include "selector/shared/job.h"

static const struct geometry *geometry_at(struct alloc_state *allocs, int node)
{
    struct node_usage *usage = &allocs->nodes[node];
    const struct geometry *current =
        geometry_find(&allocs->geometries, node_record_table_ptr[node]);
    if (usage->geometry != current) {
        allocs->stale |= usage->jobs > 0;
        usage->geometry = current;
    }
    return current;
}

const struct lane *alloc_state_lane(struct alloc_state *allocs, int node, enum lane_kind kind,
                                    int lane)
{
    return &geometry_at(allocs, node)->lanes[kind][lane];
}

struct job_alloc *alloc_state_find(const struct alloc_state *allocs, uint32_t job_id)
{
    return id_map_get(&allocs->by_job, job_id);
}

bool alloc_state_has_unmapped_job(const struct alloc_state *allocs, int node)
{
    const struct node_usage *usage = &allocs->nodes[node];
    return usage->jobs > !!usage->holders[0] + !!usage->holders[1];
}

static bool is_protected(const struct job_alloc *alloc)
{
    return alloc && alloc->lane != JOB_STATE_NO_LANE && alloc->state.protect_permille > 0;
}

void alloc_state_exclude_protected(const struct alloc_state *allocs, bitstr_t *nodes)
{
    int count = allocs->protected_count ? MIN(allocs->node_count, (int)bit_size(nodes)) : 0;
    for (int node = 0; node < count; node++)
        for (int lane = 0; lane < LANE_COUNT; lane++)
            if (is_protected(allocs->nodes[node].holders[lane]))
                bit_clear(nodes, node);
}

/* Reading a job's resources */

/* `first` is the index of the node's first core in `held`. Returns whether the job holds any. */
static bool read_cores(struct alloc_state *allocs, struct node_alloc *on_node, bitstr_t *held,
                       int first)
{
    const struct geometry *geometry = geometry_at(allocs, on_node->node);
    int count = MIN(geometry->cores, (int)bit_size(held) - first);
    bool any = false;
    for (int core = 0; core < count; core++) {
        if (!bit_test(held, first + core))
            continue;
        any = true;
        for (int kind = 0; kind < LANE_KIND_COUNT; kind++)
            for (int lane = 0; lane < LANE_COUNT; lane++)
                if (!on_node->touches[kind][lane])
                    on_node->touches[kind][lane] =
                        bit_test(geometry->lanes[kind][lane].cores, core);
    }
    return any;
}

static struct job_alloc *job_alloc_create(struct alloc_state *allocs, const job_record_t *job)
{
    const job_resources_t *resources = job->job_resrcs;
    if (!job->details || !resources || !resources->node_bitmap || !resources->core_bitmap)
        return NULL;
    struct job_alloc *alloc = xmalloc(sizeof *alloc + resources->nhosts * sizeof alloc->nodes[0]);
    alloc->job_id = job->job_id;
    alloc->lane = JOB_STATE_NO_LANE;

    uint32_t index = 0;
    int first_core = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        if (index == resources->nhosts || node >= allocs->node_count ||
            !node_record_table_ptr[node])
            break;
        struct node_alloc *on_node = &alloc->nodes[alloc->node_count];
        on_node->node = node;
        on_node->memory_mb = resources->memory_allocated ? resources->memory_allocated[index] : 0;
        alloc->node_count += read_cores(allocs, on_node, resources->core_bitmap, first_core);
        first_core += node_record_table_ptr[node]->tot_cores;
        index++;
    }
    if (alloc->node_count == 0)
        xfree(alloc);
    return alloc;
}

/* The one lane that the job uses on all its nodes, or JOB_STATE_NO_LANE. */
static int only_lane(const struct job_alloc *alloc)
{
    if (alloc->state.spread)
        return 0;
    enum lane_kind kind = lane_kind_of(&alloc->state);
    int lane = alloc->nodes[0].touches[kind][1];
    for (int i = 0; i < alloc->node_count; i++)
        if (alloc->nodes[i].touches[kind][!lane])
            return JOB_STATE_NO_LANE;
    return lane;
}

/* Adding and removing jobs */

static void add_to_lane_map(struct alloc_state *allocs, const struct profiles *profiles,
                            struct job_alloc *alloc, const job_record_t *job)
{
    int lane = only_lane(alloc);
    if (lane == JOB_STATE_NO_LANE)
        return;
    int *nodes = xcalloc(alloc->node_count, sizeof *nodes);
    for (int i = 0; i < alloc->node_count; i++)
        nodes[i] = alloc->nodes[i].node;
    struct sched_job sched_job = job_to_sched_job(job, &alloc->state, profiles, alloc->node_count);
    if (lane_map_enter(allocs->lane_map, profiles, &sched_job, nodes, lane, (double)job->start_time,
                       (double)time(NULL)) == 0)
        alloc->lane = lane;
    xfree(nodes);
}

static void mark_beside_unmapped(struct alloc_state *allocs, int node)
{
    struct job_alloc **holders = allocs->nodes[node].holders;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (holders[lane] && alloc_state_has_unmapped_job(allocs, node))
            holders[lane]->beside_unmapped = true;
}

/* `sign` is 1 to add the job to its nodes, and -1 to remove it. */
static void update_node_usage(struct alloc_state *allocs, struct job_alloc *alloc, int sign)
{
    allocs->protected_count += sign * is_protected(alloc);
    for (int i = 0; i < alloc->node_count; i++) {
        const struct node_alloc *on_node = &alloc->nodes[i];
        struct node_usage *usage = &allocs->nodes[on_node->node];
        usage->jobs += sign;
        if (usage->jobs)
            bit_set(allocs->busy, on_node->node);
        else
            bit_clear(allocs->busy, on_node->node);
        usage->memory_mb += (uint64_t)sign * on_node->memory_mb;
        for (int kind = 0; kind < LANE_KIND_COUNT; kind++)
            for (int lane = 0; lane < LANE_COUNT; lane++)
                usage->jobs_on[kind][lane] += sign * on_node->touches[kind][lane];
        if (alloc->lane != JOB_STATE_NO_LANE)
            usage->holders[alloc->lane] = sign > 0 ? alloc : NULL;
        mark_beside_unmapped(allocs, on_node->node);
    }
}

static bool same_nodes(const struct job_alloc *a, const struct job_alloc *b)
{
    bool same = a->node_count == b->node_count;
    for (int i = 0; same && i < a->node_count; i++)
        same = a->nodes[i].node == b->nodes[i].node;
    return same;
}

struct job_alloc *alloc_state_add(struct alloc_state *allocs, const struct profiles *profiles,
                                  const job_record_t *job)
{
    struct job_alloc *alloc = job_alloc_create(allocs, job);
    /* Slurm reports every running job again on reconfiguration. Keep its history of partners. */
    struct job_alloc *old = alloc_state_find(allocs, job->job_id);
    if (old && alloc && old->lane != JOB_STATE_NO_LANE && same_nodes(old, alloc)) {
        xfree(alloc);
        return old;
    }
    alloc_state_remove(allocs, profiles, job->job_id, NULL);
    if (!alloc || id_map_put(&allocs->by_job, job->job_id, alloc) < 0) {
        xfree(alloc);
        return NULL;
    }
    LIST_INSERT_HEAD(&allocs->jobs, alloc, link);
    if (job_state_parse(job->admin_comment, &alloc->state) && !alloc->state.compact)
        add_to_lane_map(allocs, profiles, alloc, job);
    update_node_usage(allocs, alloc, 1);
    return alloc;
}

static void record_partner(uint32_t job_id, uint32_t partner_id)
{
    job_record_t *job = find_job_record(job_id);
    struct job_state state;
    if (job && job_state_parse(job->admin_comment, &state)) {
        job_state_add_partner(&state, partner_id);
        job_write_state(job, &state);
    }
}

void alloc_state_record_start(const struct alloc_state *allocs, const struct job_alloc *alloc,
                              job_record_t *job)
{
    struct job_state state = alloc->state;
    state.lane = alloc->lane;
    state.waits[0] = '\0';
    uint32_t latest = 0;
    for (int i = 0; i < alloc->node_count; i++) {
        const struct job_alloc *partner = allocs->nodes[alloc->nodes[i].node].holders[!alloc->lane];
        if (!partner || partner->job_id == latest)
            continue;
        latest = partner->job_id;
        job_state_add_partner(&state, latest);
        record_partner(latest, job->job_id);
    }
    job_write_state(job, &state);
}

bool alloc_state_remove(struct alloc_state *allocs, const struct profiles *profiles,
                        uint32_t job_id, struct exposure *exposure)
{
    struct job_alloc *alloc = alloc_state_find(allocs, job_id);
    if (!alloc)
        return false;
    bool known = lane_map_leave(allocs->lane_map, profiles, job_id, (double)time(NULL), exposure) &&
                 !alloc->beside_unmapped;
    update_node_usage(allocs, alloc, -1);
    id_map_remove(&allocs->by_job, job_id);
    LIST_REMOVE(alloc, link);
    xfree(alloc);
    return known;
}

/* Rebuilding */

void alloc_state_clear(struct alloc_state *allocs)
{
    for (struct job_alloc *alloc = LIST_FIRST(&allocs->jobs), *next; alloc; alloc = next) {
        next = LIST_NEXT(alloc, link);
        xfree(alloc);
    }
    id_map_clear(&allocs->by_job);
    lane_map_destroy(allocs->lane_map);
    geometry_destroy_all(&allocs->geometries);
    xfree(allocs->nodes);
    FREE_NULL_BITMAP(allocs->busy);
    *allocs = (struct alloc_state){0};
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

bool alloc_state_refresh(struct alloc_state *allocs, const struct profiles *profiles)
{
    uint64_t fingerprint = fingerprint_nodes();
    if (allocs->lane_map && !allocs->stale && fingerprint == allocs->fingerprint)
        return true;
    alloc_state_clear(allocs);
    if (!(allocs->lane_map = lane_map_create(node_record_count)))
        return false;
    allocs->fingerprint = fingerprint;
    allocs->node_count = node_record_count;
    allocs->busy = bit_alloc(node_record_count);
    allocs->nodes = xcalloc(node_record_count + 1, sizeof *allocs->nodes);

    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (job_record_t *job; (job = list_next(jobs));)
        if (IS_JOB_RUNNING(job) || (IS_JOB_SUSPENDED(job) && job->priority))
            alloc_state_add(allocs, profiles, job);
    list_iterator_destroy(jobs);
    return true;
}
