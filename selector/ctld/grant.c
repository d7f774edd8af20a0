#include "selector/ctld/grant.h"

#include "selector/ctld/blockers.h"

/* Whole lanes */

static uint32_t count_lane_cpus(const struct job_test_context *ctx, int lane, bool as_cores)
{
    uint32_t count = 0;
    FOR_EACH_NODE (node, ctx->nodes)
        count += (uint32_t)lane_at(ctx, node, lane)->width *
                 (as_cores ? 1 : node_record_table_ptr[node]->tpc);
    return count;
}

static bool holds_cores(const job_record_t *job, uint32_t cores)
{
    return job->job_resrcs && (uint32_t)bit_set_count(job->job_resrcs->core_bitmap) == cores;
}

/* Asks cons_tres whether the job could have all `cores` of the lanes, by testing it with one task
 * on each and no other needs. The job is left as it was. */
static bool cons_tres_has_cores(struct job_test_context *ctx, slurm_list_t preemptable,
                                uint32_t cores)
{
    job_record_t *job = ctx->job;
    details_t *details = job->details;
    const details_t asked = *details;
    job_resources_t *resources = job->job_resrcs;
    slurm_list_t gres = job->gres_list_req, all_gres = job->gres_list_req_accum, preempted = NULL;
    multi_core_data_t hardware = {.sockets_per_node = NO_VAL16,
                                  .cores_per_socket = NO_VAL16,
                                  .threads_per_core = 1,
                                  .ntasks_per_socket = INFINITE16,
                                  .ntasks_per_core = INFINITE16};
    struct job_test request = *ctx->test;
    request.nodes = bit_copy(ctx->nodes);
    request.min_nodes = request.max_nodes = request.req_nodes = resources->nhosts;
    request.preemptable = preemptable;
    request.preempted = &preempted;

    job->job_resrcs = NULL;
    job->gres_list_req = job->gres_list_req_accum = NULL;
    details->mc_ptr = &hardware;
    details->req_node_bitmap = NULL;
    details->min_cpus = details->num_tasks = cores;
    details->max_cpus = NO_VAL;
    details->cpus_per_task = 1;
    details->pn_min_cpus = 1;
    details->pn_min_memory = 1;
    details->ntasks_per_node = 0;
    details->ntasks_per_tres = NO_VAL16;
    details->overcommit = 0;
    details->task_dist = SLURM_DIST_BLOCK;
    int status = cons_tres_test_without(&ctx->allocator->stock, &request, ctx->barred);
    bool has_cores = status == SLURM_SUCCESS && holds_cores(job, cores);

    free_job_resources(&job->job_resrcs);
    FREE_NULL_LIST(job->gres_list_req_accum);
    FREE_NULL_LIST(preempted);
    FREE_NULL_BITMAP(request.nodes);
    *details = asked;
    job->job_resrcs = resources;
    job->gres_list_req = gres;
    job->gres_list_req_accum = all_gres;
    return has_cores;
}

/* cons_tres has checked only the cores that it picked. Weft's own records vouch for the rest if
 * they show the lanes free and count as many jobs as Slurm does. */
static bool rest_of_lanes_is_available(struct job_test_context *ctx, int lane,
                                       slurm_list_t preemptable)
{
    uint32_t cores = count_lane_cpus(ctx, lane, true);
    bool free = true, in_step = true;
    FOR_EACH_NODE (node, ctx->nodes) {
        const node_record_t *record = node_record_table_ptr[node];
        free &= lane_is_free(ctx, node, lane);
        in_step &= ctx->allocs->nodes[node].jobs == record->run_job_cnt + record->sus_job_cnt;
    }
    if (holds_cores(ctx->job, cores) || (free && in_step) ||
        cons_tres_has_cores(ctx, preemptable, cores))
        return true;
    if (free) {
        error("weft: JobId=%u: cons_tres has allocated cores of a lane that Weft lists as free; "
              "reading the running jobs again",
              ctx->job->job_id);
        ctx->allocs->stale = true;
    }
    return false;
}

/* cons_tres allocates only the cores that the tasks need, which would be uneven over the sockets
 * and leave a remainder that no striped job can use. */
static void fill_lanes(const struct job_test_context *ctx, int lane)
{
    job_resources_t *resources = ctx->job->job_resrcs;
    int index = 0, first_core = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        const node_record_t *record = node_record_table_ptr[node];
        const struct lane *cores = lane_at(ctx, node, lane);
        for (int core = 0; core < record->tot_cores; core++)
            if (bit_test(cores->cores, core))
                bit_set(resources->core_bitmap, first_core + core);
        resources->cpus[index++] = (uint16_t)(cores->width * record->tpc);
        first_core += record->tot_cores;
    }
    ctx->job->total_cpus = (uint32_t)build_job_resources_cpu_array(resources);
}

/* With --mem-per-cpu, cons_tres has allocated memory only for the CPUs that it picked. Add memory
 * for the rest of the lane, because the tasks are spread evenly over the nodes. The limit is half
 * of the node's memory, or the job's largest allocation on any node if that is more. */
static void balance_memory(const struct job_test_context *ctx)
{
    job_resources_t *resources = ctx->job->job_resrcs;
    uint64_t asked = ctx->job->details->pn_min_memory, most_mb = 0;
    if (!(asked & MEM_PER_CPU))
        return;
    uint64_t spare_mb = ctx->limits.memory_mb;
    uint64_t allowed_mb = MIN(spare_mb / MAX(resources->nhosts, 1), ctx->limits.node_memory_mb);
    for (uint32_t index = 0; index < resources->nhosts; index++) {
        most_mb = MAX(most_mb, resources->memory_allocated[index]);
        spare_mb -= MIN(spare_mb, resources->memory_allocated[index]);
    }
    int index = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        uint64_t lane_mb = (asked & ~MEM_PER_CPU) * resources->cpus[index];
        uint64_t fair_mb = MIN(MAX(most_mb, node_memory_mb(node) / LANE_COUNT), allowed_mb);
        uint64_t level_mb = MIN(MIN(lane_mb, fair_mb), free_memory_mb(ctx, node));
        uint64_t *held_mb = &resources->memory_allocated[index++];
        uint64_t more_mb = MIN(level_mb - MIN(level_mb, *held_mb), spare_mb);
        *held_mb += more_mb;
        spare_mb -= more_mb;
    }
}

/* Plain jobs */

static bool has_core_of(const struct job_test_context *ctx, const struct job_alloc *other)
{
    const job_resources_t *resources = ctx->job->job_resrcs;
    int first_core = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        int cores = node_record_table_ptr[node]->tot_cores;
        FOR_EACH_ALLOC_ON (there, &ctx->allocs->nodes[node]) {
            if (there->job != other)
                continue;
            const struct lane *lane = job_alloc_lane(ctx->allocs, other, node);
            for (int core = 0; core < cores; core++)
                if (bit_test(lane->cores, core) &&
                    bit_test(resources->core_bitmap, first_core + core))
                    return true;
        }
        first_core += cores;
    }
    return false;
}

static bool suspends_all_protected(const struct job_test_context *ctx)
{
    const struct job_alloc *checked = NULL;
    FOR_EACH_NODE (node, ctx->nodes) {
        FOR_EACH_ALLOC_ON (other, &ctx->allocs->nodes[node]) {
            if (other->job == checked || !job_alloc_is_protected(other->job))
                continue;
            checked = other->job;
            if (!has_core_of(ctx, checked))
                return false;
        }
    }
    return true;
}

/* Any job */

static bool complete(struct job_test_context *ctx, int lane, slurm_list_t preemptable)
{
    job_record_t *job = ctx->job;
    int64_t cost = 0;
    FOR_EACH_NODE (node, ctx->nodes)
        cost = MAX(cost, blockers_cost(ctx, node, lane));
    bool estimate = ctx->test->mode == SELECT_MODE_WILL_RUN;
    if (cost > ctx->now && !estimate)
        return false;
    if (cost > ctx->now)
        job->start_time = MAX(job->start_time, (time_t)cost);

    /* Slurm checks its limits against total_cpus before it preempts. */
    if (blockers_preempt(ctx, lane) || estimate) {
        free_job_resources(&job->job_resrcs);
        if (lane != JOB_STATE_NO_LANE)
            job->total_cpus = count_lane_cpus(ctx, lane, false);
        return true;
    }
    if (!job->job_resrcs)
        return false;
    if (lane == JOB_STATE_NO_LANE)
        return cost == 0 || suspends_all_protected(ctx);
    if (!rest_of_lanes_is_available(ctx, lane, preemptable))
        return false;
    fill_lanes(ctx, lane);
    balance_memory(ctx);
    return true;
}

static void forget_preemptees(const struct job_test *test)
{
    if (test->preempted)
        FREE_NULL_LIST(*test->preempted);
}

bool grant_offer(struct job_test_context *ctx, int lane)
{
    slurm_list_t preemptable = blockers_order_candidates(ctx, lane);
    forget_preemptees(ctx->test);
    bool granted =
        !ctx->allocs->stale && offer_test(ctx, preemptable) && complete(ctx, lane, preemptable);
    if (!granted) {
        free_job_resources(&ctx->job->job_resrcs);
        forget_preemptees(ctx->test);
    }
    FREE_NULL_LIST(preemptable);
    return granted;
}

bool grant_offer_now(struct job_test_context *ctx, int lane, uint64_t flags)
{
    job_record_t *job = ctx->job;
    uint64_t added = (flags | TEST_NOW_ONLY) & ~job->bit_flags;
    job->bit_flags |= added;
    bool starts = grant_offer(ctx, lane);
    job->bit_flags &= ~added;
    return starts;
}
