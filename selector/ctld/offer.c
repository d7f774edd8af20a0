#include "selector/ctld/offer.h"

#include "model/sched/shape.h"

static const char *find_conflict(const struct job_test_context *ctx,
                                 const struct job_alloc *partner)
{
    const struct sched_job *other =
        lane_map_job(ctx->allocs->lane_map, partner->nodes[0].node, partner->lane);
    enum pairing_reason reason = pairing_rate(&ctx->pairing, &ctx->sched_job, other).reason;
    bool is_about_speed = reason == REASON_SLOWDOWN || reason == REASON_LARGER_PARTNER;
    if (!reason || (is_about_speed && ctx->allocator->policy.advise))
        return NULL;
    return pairing_reason_names[reason];
}

const struct job_alloc *holder_of(const struct job_test_context *ctx, int node, int lane)
{
    struct job_alloc *alloc = ctx->allocs->nodes[node].holders[lane];
    if (alloc && alloc->rated_in != ctx->allocator->tests) {
        const job_record_t *job = find_job_record(alloc->job_id);
        alloc->rated_in = ctx->allocator->tests;
        alloc->conflict = find_conflict(ctx, alloc);
        alloc->end_time = MAX(job ? job->end_time : 0, ctx->now + 1);
    }
    return alloc;
}

long lane_cpus(const struct job_test_context *ctx, int node, int lane)
{
    const details_t *details = ctx->job->details;
    struct shape shape = {.cpus_per_task = details->cpus_per_task};
    if (details->mc_ptr) {
        shape.threads_per_core = details->mc_ptr->threads_per_core;
        shape.tasks_per_core = details->mc_ptr->ntasks_per_core;
    }
    return lane_at(ctx, node, lane)->width *
           shape_cpus_per_core(&shape, node_record_table_ptr[node]->tpc);
}

bool offer_test(const struct job_test_context *ctx, slurm_list_t preemptable)
{
    bitstr_t *required = ctx->job->details->req_node_bitmap;
    if (bit_set_count(ctx->nodes) < (int)ctx->test->min_nodes ||
        (required && !bit_super_set(required, ctx->nodes)))
        return false;
    struct job_test request = *ctx->test;
    request.nodes = ctx->nodes;
    request.preemptable = preemptable;

    /* --cores-per-socket and --sockets-per-node have selected the nodes already. Halve the count,
     * or cons_tres would require that many within the lane. */
    multi_core_data_t none = {0}, *hardware = ctx->job->details->mc_ptr;
    hardware = hardware ? hardware : &none;
    uint16_t *count =
        ctx->state->isolate ? &hardware->sockets_per_node : &hardware->cores_per_socket;
    uint16_t asked = *count;
    if (asked != NO_VAL16)
        *count = MAX(asked / LANE_COUNT, 1);
    int status = cons_tres_test_without(&ctx->allocator->stock, &request, ctx->barred);
    *count = asked;
    return status == SLURM_SUCCESS;
}

/* Extends the allocation to whole lanes. cons_tres allocates only the cores that the tasks need,
 * which would be uneven over the sockets and leave a remainder that no striped job can use. */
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
    for (uint32_t index = 0; index < resources->nhosts; index++)
        most_mb = MAX(most_mb, resources->memory_allocated[index]);
    int index = 0;
    FOR_EACH_NODE (node, resources->node_bitmap) {
        uint64_t lane_mb = (asked & ~MEM_PER_CPU) * resources->cpus[index];
        uint64_t fair_mb = MAX(most_mb, node_memory_mb(node) / LANE_COUNT);
        uint64_t level_mb = MIN(MIN(lane_mb, fair_mb), free_memory_mb(ctx, node));
        resources->memory_allocated[index] = MAX(resources->memory_allocated[index], level_mb);
        index++;
    }
}

bool offer_test_now(const struct job_test_context *ctx, int lane, uint64_t flags)
{
    job_record_t *job = ctx->job;
    uint64_t added = (flags | TEST_NOW_ONLY) & ~job->bit_flags;
    job->bit_flags |= added;
    bool starts = !ctx->allocs->stale && offer_test(ctx, NULL);
    job->bit_flags &= ~added;
    if (starts && ctx->test->mode == SELECT_MODE_RUN_NOW) {
        fill_lanes(ctx, lane);
        balance_memory(ctx);
    }
    return starts;
}
