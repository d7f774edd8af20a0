#include "selector/job_submit/feasibility.h"

#include "common/util/array.h"
#include "model/affinity/lanes.h"
#include "selector/job_submit/accounting.h"
#include "selector/job_submit/job_desc.h"

static int check_partition(const struct policy *policy, const struct job_state *state,
                           const part_record_t *partition, const char *qos, struct errmsg *err)
{
    if (!state->spread && partition->max_share == 0)
        return error_set(err,
                         "cannot stripe in partition %.64s: it gives every job whole nodes; use "
                         "--spread, or add --exclusive and stripe the job's steps",
                         partition->name);
    if (!state->spread && !state->isolate && partition_select_parameters(partition) & CR_SOCKET)
        return error_set(err,
                         "cannot stripe in partition %.64s: it gives out whole sockets; add "
                         "--isolate, or use --spread",
                         partition->name);
    return policy_admit(policy, state, partition->name, qos, err);
}

int feasibility_check_policy(const struct policy *policy, const struct partitions *partitions,
                             const job_desc_msg_t *job, const struct job_state *state,
                             struct errmsg *err)
{
    int result = 0;
    for (int i = 0; i < partitions->count && result == 0; i++) {
        char *qos = state->protect_permille ? accounting_qos_name(job, partitions->list[i])
                                            : xstrdup(job->qos);
        result = check_partition(policy, state, partitions->list[i], qos, err);
        xfree(qos);
    }
    return result;
}

/* 0 unless the partition's setting, or else the cluster's, is one for each CPU. */
static long per_cpu_mb(uint64_t in_partition, uint64_t in_cluster)
{
    uint64_t setting = in_partition ? in_partition : in_cluster;
    return setting & MEM_PER_CPU ? (long)(setting & ~MEM_PER_CPU) : 0;
}

static long max_memory_per_cpu_mb(const part_record_t *partition)
{
    return per_cpu_mb(partition->max_mem_per_cpu, slurm_conf.max_mem_per_cpu);
}

static int is_cpus_per_gpu(void *entry, void *unused)
{
    (void)unused;
    return ((const job_defaults_t *)entry)->type == JOB_DEF_CPU_PER_GPU;
}

static long cpus_per_gpu(const job_desc_msg_t *job, const part_record_t *partition)
{
    if (job->cpus_per_tres || job->bitflags & JOB_CPUS_SET)
        return tres_gpu_count(job->cpus_per_tres);
    slurm_list_t lists[] = {partition->job_defaults_list, slurm_conf.job_defaults_list};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        const job_defaults_t *found =
            lists[i] ? list_find_first(lists[i], is_cpus_per_gpu, NULL) : NULL;
        if (found)
            return (long)MIN(found->value, UINT16_MAX);
    }
    return 0;
}

long feasibility_cpus_for_memory(const part_record_t *partition, long memory_mb)
{
    long most_mb = max_memory_per_cpu_mb(partition);
    return most_mb && memory_mb ? MIN((memory_mb - 1) / most_mb + 1, UINT16_MAX - 2) : 0;
}

struct shape feasibility_final_shape(const job_desc_msg_t *job, const part_record_t *partition)
{
    struct shape shape = job_desc_read_shape(job);
    if (job->pn_min_memory == NO_VAL64 && !job->mem_per_tres)
        shape.memory_per_cpu_mb =
            per_cpu_mb(partition->def_mem_per_cpu, slurm_conf.def_mem_per_cpu);
    long most_mb = max_memory_per_cpu_mb(partition);
    if (most_mb && shape.memory_per_cpu_mb > most_mb) {
        long factor = MIN(howmany(shape.memory_per_cpu_mb, most_mb), UINT16_MAX);
        shape.cpus_per_task = MAX(shape.cpus_per_task, 1) * factor;
        shape.memory_per_cpu_mb /= factor;
    }
    shape.cpus_per_task =
        MAX(shape.cpus_per_task, tres_gpu_count(job->tres_per_task) * cpus_per_gpu(job, partition));
    return shape;
}

static int check_cpus_on_a_node(const job_desc_msg_t *job, const part_record_t *partition,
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
    long most_mb = max_memory_per_cpu_mb(partition);
    if (most_mb && shape->memory_per_node_mb > most_mb * lane_cpus)
        return error_set(err,
                         "it needs %ld MB on a node, and MaxMemPerCPU allows a lane %ld; lower "
                         "--mem",
                         shape->memory_per_node_mb, most_mb * lane_cpus);
    return 0;
}

static int check_limits(const job_desc_msg_t *job, const part_record_t *partition, bool spread,
                        const struct shape *shape, struct lane_range range, struct errmsg *err)
{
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
    if (shape->min_nodes > partition->max_nodes)
        error_format(err, "it needs %ld nodes on lanes, and MaxNodes of partition %.64s is %u",
                     shape->min_nodes, partition->name, partition->max_nodes);
    else if (accounting_check(job, partition, &holding, err) == 0)
        return 0;
    return error_set(err, "%s; make the job smaller, or leave out --%s", err->text,
                     spread ? "spread" : "stripe");
}

static int check_in_partition(part_record_t *partition, const job_desc_msg_t *job,
                              const struct job_state *state, const struct shape *shape,
                              struct errmsg *err)
{
    const char *verb = state->spread ? "spread" : "stripe";
    struct inventory inventory = inventory_of(&(struct partitions){1, &partition}, job, state);
    struct shape fitted = *shape;
    int result = shape_fit(&fitted, state->spread ? LAYOUT_SPREAD : LAYOUT_STRIPE, inventory.kinds,
                           inventory.kind_count, err);
    struct lane_range range = shape_lane_range(&fitted, inventory.kinds, inventory.kind_count);
    xfree(inventory.kinds);
    if (result < 0)
        return -1;
    /* The select plugin adds nodes up to the job's maximum, and for a spread job not at all. */
    long most_nodes = state->spread ? shape->min_nodes : shape->max_nodes;
    if (most_nodes && fitted.min_nodes > most_nodes)
        return error_set(
            err, "cannot %s: on lanes the job needs %ld nodes, and it has %ld; give it more", verb,
            fitted.min_nodes, most_nodes);
    if (check_limits(job, partition, state->spread, &fitted, range, err) < 0)
        return error_wrap(err, "cannot %s", verb);
    return 0;
}

int feasibility_check_shape(const struct partitions *partitions, const job_desc_msg_t *job,
                            const struct job_state *state, const struct shape *shape,
                            struct errmsg *err)
{
    int result = 0;
    for (int i = 0; i < partitions->count; i++)
        if ((result = check_in_partition(partitions->list[i], job, state, shape, err)) == 0)
            break;
    return result;
}
