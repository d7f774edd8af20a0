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
    alloc->start_time = job->start_time;
    alloc->suspended = IS_JOB_SUSPENDED(job);
    alloc->held_lane = alloc->lane = JOB_STATE_NO_LANE;

    uint32_t index = 0;
    int first_core = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        if (index == resources->nhosts || node >= allocs->node_count ||
            !node_record_table_ptr[node])
            break;
        struct node_alloc *on_node = &alloc->nodes[alloc->node_count];
        on_node->job = alloc;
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

/* The lane map */

static void mark_beside_unmapped(struct alloc_state *allocs, const struct job_alloc *alloc)
{
    for (int i = 0; i < alloc->node_count; i++) {
        struct node_usage *usage = &allocs->nodes[alloc->nodes[i].node];
        if (usage->jobs - usage->suspended_jobs <= !!usage->holders[0] + !!usage->holders[1])
            continue;
        for (int lane = 0; lane < LANE_COUNT; lane++)
            if (usage->holders[lane])
                usage->holders[lane]->beside_unmapped = true;
    }
}

/* Does nothing unless the job runs, and no mapped job has its lane. */
static void enter_lane_map(struct alloc_state *allocs, const struct profiles *profiles,
                           struct job_alloc *alloc)
{
    int lane = alloc->held_lane;
    if (lane == JOB_STATE_NO_LANE || alloc->suspended || alloc->lane == lane)
        return;
    int *nodes = xcalloc(alloc->node_count, sizeof *nodes);
    for (int i = 0; i < alloc->node_count; i++)
        nodes[i] = alloc->nodes[i].node;
    if (lane_map_enter(allocs->lane_map, profiles, &alloc->sched_job, nodes, lane,
                       (double)alloc->start_time, (double)time(NULL)) == 0) {
        alloc->lane = lane;
        allocs->mapped_jobs++;
        for (int i = 0; i < alloc->node_count; i++)
            allocs->nodes[nodes[i]].holders[lane] = alloc;
    }
    xfree(nodes);
}

/* Returns whether the job's partners are known. */
static bool leave_lane_map(struct alloc_state *allocs, const struct profiles *profiles,
                           struct job_alloc *alloc, struct exposure *exposure)
{
    int lane = alloc->lane;
    if (lane == JOB_STATE_NO_LANE)
        return false;
    bool observed =
        lane_map_leave(allocs->lane_map, profiles, alloc->job_id, (double)time(NULL), exposure);
    alloc->lane = JOB_STATE_NO_LANE;
    allocs->mapped_jobs--;
    for (int i = 0; i < alloc->node_count; i++)
        allocs->nodes[alloc->nodes[i].node].holders[lane] = NULL;

    /* Slurm starts a job before it suspends those on the same cores. */
    const struct job_alloc *tried = NULL;
    for (int i = 0; i < alloc->node_count; i++) {
        FOR_EACH_ALLOC_ON (other, &allocs->nodes[alloc->nodes[i].node]) {
            struct job_alloc *next = other->job;
            if (next == alloc || next == tried || next->held_lane != lane || next->suspended)
                continue;
            enter_lane_map(allocs, profiles, next);
            mark_beside_unmapped(allocs, next);
            tried = next;
        }
    }
    return observed && !alloc->beside_unmapped;
}

/* Adding and removing jobs */

/* `sign` is 1 to add the job to its nodes, and -1 to remove it. */
static void update_node_usage(struct alloc_state *allocs, struct job_alloc *alloc, int sign)
{
    allocs->protected_jobs += sign * job_alloc_is_protected(alloc);
    for (int i = 0; i < alloc->node_count; i++) {
        struct node_alloc *on_node = &alloc->nodes[i];
        struct node_usage *usage = &allocs->nodes[on_node->node];
        if (sign > 0)
            LIST_INSERT_HEAD(&usage->allocs, on_node, link);
        else
            LIST_REMOVE(on_node, link);
        usage->jobs += sign;
        usage->suspended_jobs += sign * alloc->suspended;
        usage->lane_jobs += sign * alloc->asked_for_lanes;
        usage->protected_jobs += sign * job_alloc_is_protected(alloc);
        if (usage->jobs)
            bit_set(allocs->busy, on_node->node);
        else
            bit_clear(allocs->busy, on_node->node);
        usage->memory_mb += (uint64_t)sign * on_node->memory_mb;
        for (int kind = 0; kind < LANE_KIND_COUNT; kind++)
            for (int lane = 0; lane < LANE_COUNT; lane++)
                usage->jobs_on[kind][lane] += sign * on_node->touches[kind][lane];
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
    alloc->asked_for_lanes =
        job_state_parse(job->admin_comment, &alloc->state) && !alloc->state.compact;
    if (alloc->asked_for_lanes) {
        alloc->held_lane = only_lane(alloc);
        alloc->sched_job = job_to_sched_job(job, &alloc->state, profiles, alloc->node_count);
    }
    update_node_usage(allocs, alloc, 1);
    enter_lane_map(allocs, profiles, alloc);
    mark_beside_unmapped(allocs, alloc);
    return alloc;
}

void alloc_state_limit_memory(struct alloc_state *allocs, uint32_t job_id, uint64_t memory_mb)
{
    struct job_alloc *alloc = alloc_state_find(allocs, job_id);
    if (!alloc)
        return;
    update_node_usage(allocs, alloc, -1);
    for (int i = 0; i < alloc->node_count; i++)
        alloc->nodes[i].memory_mb = MIN(alloc->nodes[i].memory_mb, memory_mb);
    update_node_usage(allocs, alloc, 1);
}

void alloc_state_set_suspended(struct alloc_state *allocs, const struct profiles *profiles,
                               uint32_t job_id, bool suspended)
{
    struct job_alloc *alloc = alloc_state_find(allocs, job_id);
    if (!alloc)
        return;
    update_node_usage(allocs, alloc, -1);
    alloc->suspended = suspended;
    update_node_usage(allocs, alloc, 1);
    if (suspended) {
        leave_lane_map(allocs, profiles, alloc, NULL);
    } else {
        enter_lane_map(allocs, profiles, alloc);
        mark_beside_unmapped(allocs, alloc);
    }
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

/* A job that is about to be suspended for this one may still be in the lane map. */
static bool are_side_by_side(const struct job_alloc *a, const struct job_alloc *b)
{
    return !a->state.spread && !b->state.spread && a->state.isolate == b->state.isolate;
}

void alloc_state_record_start(const struct alloc_state *allocs, job_record_t *job)
{
    const struct job_alloc *alloc = alloc_state_find(allocs, job->job_id);
    struct job_state state;
    if (!alloc || alloc->held_lane == JOB_STATE_NO_LANE ||
        !job_state_parse(job->admin_comment, &state))
        return;
    state.lane = alloc->held_lane;
    state.waits[0] = '\0';
    uint32_t latest = 0;
    for (int i = 0; i < alloc->node_count; i++) {
        const struct job_alloc *partner = allocs->nodes[alloc->nodes[i].node].holders[!state.lane];
        if (!partner || partner->job_id == latest || !are_side_by_side(alloc, partner))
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
    update_node_usage(allocs, alloc, -1);
    bool known = leave_lane_map(allocs, profiles, alloc, exposure);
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
        if (IS_JOB_RUNNING(job) || IS_JOB_SUSPENDED(job))
            alloc_state_add(allocs, profiles, job);
    list_iterator_destroy(jobs);
    return true;
}
