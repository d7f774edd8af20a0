#include "selector/ctld/offer.h"

#include "model/sched/shape_fit.h"

struct job_test_context offer_open(struct allocator *allocator, const struct job_test *test)
{
    allocator->tests++;
    /* Other jobs' reservations pass, so they do not decide whether the job can ever run. */
    bool heeds_reservations = test->mode != SELECT_MODE_TEST_ONLY || test->job->resv_name;
    return (struct job_test_context){
        .allocator = allocator,
        .allocs = &allocator->allocs,
        .test = test,
        .job = test->job,
        .now = time(NULL),
        .reserved = heeds_reservations ? reserved_cores_take(&allocator->stock, test) : NULL,
        .nodes = bit_copy(test->nodes),
        .barred = xcalloc(allocator->allocs.node_count + 1, sizeof(bitstr_t *)),
    };
}

int offer_close(struct job_test_context *ctx, bool found)
{
    /* Slurm lets later jobs pass one that lacks a licence, so it must learn that from cons_tres,
     * which checks licences before nodes. */
    if (!found && !ctx->asked_cons_tres && ctx->job->license_list) {
        struct job_test request = *ctx->test;
        bit_clear_all(request.nodes = ctx->nodes);
        request.mode = request.mode == SELECT_MODE_TEST_ONLY ? request.mode : SELECT_MODE_RUN_NOW;
        request.preemptable = NULL;
        ctx->status = cons_tres_test_without(&ctx->allocator->stock, &request, ctx->barred);
    }
    if (found)
        bit_copybits(ctx->test->nodes, ctx->nodes);
    xfree(ctx->barred);
    xfree(ctx->preemptees);
    FREE_NULL_BITMAP(ctx->nodes);
    FREE_NULL_BITMAP(ctx->candidates);
    reserved_cores_release(&ctx->allocator->stock, ctx->reserved);
    if (found)
        return SLURM_SUCCESS;
    return ctx->status == SLURM_SUCCESS ? SLURM_ERROR : ctx->status;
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

/* So that any of the offer's lanes, taken whole, are within the job's limit on CPUs. */
static void limit_nodes(const struct job_test_context *ctx, struct job_test *request)
{
    if (ctx->limits.cpus == INFINITE64)
        return;
    uint64_t widest = 1;
    FOR_EACH_NODE (node, ctx->nodes)
        widest = MAX(widest, (uint64_t)lane_at(ctx, node, ctx->lane)->width *
                                 node_record_table_ptr[node]->tpc);
    request->max_nodes = (uint32_t)MIN(request->max_nodes, ctx->limits.cpus / widest);
    request->req_nodes = MIN(request->req_nodes, request->max_nodes);
}

/* In SELECT_MODE_TEST_ONLY cons_tres ignores barred cores, but not a node's specialised ones. So
 * for this call, the cores outside the lane are specialised. Slurm holds the node write lock. */
static int test_on_idle_lanes(const struct job_test_context *ctx, const struct job_test *request)
{
    bitstr_t *offered = bit_copy(ctx->nodes);
    bitstr_t **own = xcalloc(ctx->allocs->node_count + 1, sizeof(bitstr_t *));
    FOR_EACH_NODE (node, offered) {
        bitstr_t *lane = lane_at(ctx, node, ctx->lane)->cores;
        own[node] = node_record_table_ptr[node]->node_spec_bitmap;
        node_record_table_ptr[node]->node_spec_bitmap = lane;
    }
    int status = cons_tres_test_without(&ctx->allocator->stock, request, ctx->barred);
    FOR_EACH_NODE (node, offered)
        node_record_table_ptr[node]->node_spec_bitmap = own[node];
    xfree(own);
    FREE_NULL_BITMAP(offered);
    return status;
}

static int test_on_lanes(const struct job_test_context *ctx, struct job_test *request)
{
    /* --cores-per-socket and --sockets-per-node have selected the nodes already. Halve the count,
     * or cons_tres would require that many within the lane. */
    multi_core_data_t none = {0}, *hardware = ctx->job->details->mc_ptr;
    hardware = hardware ? hardware : &none;
    uint16_t *count =
        ctx->state->isolate ? &hardware->sockets_per_node : &hardware->cores_per_socket;
    uint16_t asked = *count;
    if (asked != NO_VAL16)
        *count = MAX(asked / LANE_COUNT, 1);
    limit_nodes(ctx, request);
    int status = request->mode == SELECT_MODE_TEST_ONLY
                     ? test_on_idle_lanes(ctx, request)
                     : cons_tres_test_without(&ctx->allocator->stock, request, ctx->barred);
    *count = asked;
    return status;
}

bool offer_test(struct job_test_context *ctx, slurm_list_t preemptable)
{
    bitstr_t *required = ctx->job->details->req_node_bitmap;
    if (bit_set_count(ctx->nodes) < (int)ctx->test->min_nodes ||
        (required && !bit_super_set(required, ctx->nodes)))
        return false;
    struct job_test request = *ctx->test;
    request.nodes = ctx->nodes;
    request.preemptable = preemptable;
    ctx->asked_cons_tres = true;
    ctx->status = ctx->state
                      ? test_on_lanes(ctx, &request)
                      : cons_tres_test_without(&ctx->allocator->stock, &request, ctx->barred);
    return ctx->status == SLURM_SUCCESS;
}
