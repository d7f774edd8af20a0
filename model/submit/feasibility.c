#include "model/submit/feasibility.h"

#include <stdint.h>

#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "model/submit/tres.h"

long job_request_node_gpus(const struct job_request *job)
{
    bool wants_any = tres_gpu_count(job->tres_per_job) || tres_gpu_count(job->tres_per_socket) ||
                     tres_gpu_count(job->tres_per_task);
    return MAX(tres_gpu_count(job->tres_per_node), wants_any);
}

int feasibility_check_policy(const struct site *site, const struct policy *policy,
                             const struct job_state *state, struct errmsg *err)
{
    for (int i = 0; i < site->partition_count; i++) {
        const struct partition *partition = &site->partitions[i];
        if (!state->spread && partition->gives_whole_nodes)
            return error_set(
                err,
                "cannot stripe in partition %.64s: it gives every job whole nodes; use "
                "--spread, or add --exclusive and stripe the job's steps",
                partition->name);
        if (!state->spread && !state->isolate && partition->gives_whole_sockets)
            return error_set(err,
                             "cannot stripe in partition %.64s: it gives out whole sockets; add "
                             "--isolate, or use --spread",
                             partition->name);
        if (policy_admit(policy, state, partition->name, site->qos(site, i, state), err) < 0)
            return -1;
    }
    return 0;
}

static long cpus_per_gpu(const struct job_request *job, const struct partition *partition)
{
    return job->cpus_per_tres || job->names_cpus_per_task ? tres_gpu_count(job->cpus_per_tres)
                                                          : partition->cpus_per_gpu;
}

long feasibility_cpus_for_memory(const struct site *site, long memory_mb)
{
    long most_mb = site->partitions[0].max_memory_per_cpu_mb;
    return most_mb && memory_mb ? MIN((memory_mb - 1) / most_mb + 1, UINT16_MAX - 2) : 0;
}

struct shape feasibility_final_shape(const struct site *site, const struct job_request *job)
{
    const struct partition *partition = &site->partitions[0];
    struct shape shape = job->shape;
    shape.on_any_lane = site->stock_cons_tres;
    if (!job->names_memory)
        shape.memory_per_cpu_mb = partition->default_memory_per_cpu_mb;
    long most_mb = partition->max_memory_per_cpu_mb;
    if (most_mb && shape.memory_per_cpu_mb > most_mb) {
        long factor = MIN(howmany(shape.memory_per_cpu_mb, most_mb), UINT16_MAX);
        shape.cpus_per_task = MAX(shape.cpus_per_task, 1) * factor;
        shape.memory_per_cpu_mb /= factor;
    }
    shape.cpus_per_task =
        MAX(shape.cpus_per_task, shape.gpus_per_task * cpus_per_gpu(job, partition));
    return shape;
}

static int check_cpus_on_a_node(const struct job_request *job, const struct partition *partition,
                                const struct shape *shape, long lane_cpus, struct errmsg *err)
{
    long gpus = MAX(tres_gpu_count(job->tres_per_node),
                    shape->max_nodes ? howmany(shape->gpus, shape->max_nodes) : 0);
    long for_gpus = gpus * cpus_per_gpu(job, partition);
    if (for_gpus > lane_cpus)
        return error_set(
            err,
            "its GPUs need %ld CPUs on a node, and a lane has %ld; lower --cpus-per-gpu, or "
            "request fewer GPUs on each node",
            for_gpus, lane_cpus);
    long most_mb = partition->max_memory_per_cpu_mb;
    if (most_mb && shape->memory_per_node_mb > most_mb * lane_cpus)
        return error_set(err,
                         "it needs %ld MB on a node, and MaxMemPerCPU allows a lane %ld; lower "
                         "--mem",
                         shape->memory_per_node_mb, most_mb * lane_cpus);
    return 0;
}

static int check_limits(const struct site *site, int index, const struct job_request *job,
                        bool spread, const struct shape *shape, struct lane_range range,
                        struct errmsg *err)
{
    const struct partition *partition = &site->partitions[index];
    long cpus = range.most_allocated_cpus * (spread ? LANE_COUNT : 1);
    if (check_cpus_on_a_node(job, partition, shape, range.most_cpus * (spread ? LANE_COUNT : 1),
                             err) < 0)
        return -1;
    struct holding holding = {
        .nodes = shape->min_nodes,
        .cpus_per_node = cpus,
        .memory_per_node_mb = MAX(shape->memory_per_node_mb, shape->memory_per_cpu_mb * cpus),
        .gpus_per_node = tres_gpu_count(job->tres_per_node),
    };
    if (partition->max_nodes && shape->min_nodes > partition->max_nodes)
        error_format(err, "it needs %ld nodes on lanes, and MaxNodes of partition %.64s is %ld",
                     shape->min_nodes, partition->name, partition->max_nodes);
    else if (!site->check_limits || site->check_limits(site, index, &holding, err) == 0)
        return 0;
    return error_set(err, "%s; make the job smaller, or leave out --%s", err->text,
                     spread ? "spread" : "stripe");
}

static int check_in_partition(const struct site *site, int index, const struct job_request *job,
                              const struct job_state *state, const struct shape *shape,
                              struct errmsg *err)
{
    const char *verb = state->spread ? "spread" : "stripe";
    struct inventory inventory = site->inventory(site, index, state);
    int kind_count = (int)inventory.kinds.count;
    struct shape fitted = *shape;
    int result = shape_fit(&fitted, state->spread ? LAYOUT_SPREAD : LAYOUT_STRIPE,
                           inventory.kinds.items, kind_count, err);
    struct lane_range range = shape_lane_range(&fitted, inventory.kinds.items, kind_count);
    free(inventory.kinds.items);
    if (result < 0)
        return -1;
    /* The select plugin adds nodes up to the job's maximum, and for a spread job not at all. */
    long most_nodes = state->spread ? shape->min_nodes : shape->max_nodes;
    if (most_nodes && fitted.min_nodes > most_nodes)
        return error_set(
            err, "cannot %s: on lanes the job needs %ld nodes, and it has %ld; give it more", verb,
            fitted.min_nodes, most_nodes);
    if (check_limits(site, index, job, state->spread, &fitted, range, err) < 0)
        return error_wrap(err, "cannot %s", verb);
    return 0;
}

int feasibility_check_shape(const struct site *site, const struct job_request *job,
                            const struct job_state *state, const struct shape *shape,
                            struct errmsg *err)
{
    for (int i = 0; i < site->partition_count; i++)
        if (check_in_partition(site, i, job, state, shape, err) == 0)
            return 0;
    return -1;
}
