#include "selector/job_submit/site.h"

#include <string.h>

#include "common/util/array.h"
#include "selector/job_submit/accounting.h"
#include "selector/job_submit/job_desc.h"
#include "selector/shared/geometry.h"

struct partitions {
    int count;
    part_record_t **list;
};

struct records {
    const job_desc_msg_t *job;
    struct partitions partitions;
    struct partition *described;
    char *qos;
};

/* Partitions */

#define MAX_ALTERNATES 16 /* alternate partitions may form a cycle */

static void add_partition(struct partitions *partitions, part_record_t *partition)
{
    for (int i = 0; i < partitions->count; i++)
        if (partitions->list[i] == partition)
            return;
    xrecalloc(partitions->list, partitions->count + 1, sizeof(part_record_t *));
    partitions->list[partitions->count++] = partition;
}

/* Slurm redirects a new job from a partition that accepts none to its alternate. */
static part_record_t *follow_alternates(part_record_t *partition)
{
    for (int i = 0; i < MAX_ALTERNATES && partition && partition->alternate &&
                    !(partition->state_up & PARTITION_SUBMIT);
         i++)
        partition = find_part_record(partition->alternate);
    return partition;
}

static struct partitions find_by_name(const char *names, bool is_new_job)
{
    struct partitions found = {0};
    char *copy = xstrdup(names && names[0] ? names : default_part_name);
    for (char *rest = copy; rest;) {
        part_record_t *partition = find_part_record(strsep(&rest, ","));
        if (is_new_job)
            partition = follow_alternates(partition);
        if (partition)
            add_partition(&found, partition);
    }
    xfree(copy);
    return found;
}

static const slurmctld_resv_t *reservation_of(const job_desc_msg_t *job)
{
    return job->reservation && job->reservation[0] ? find_resv_name(job->reservation) : NULL;
}

static struct partitions find_partitions(const job_desc_msg_t *job, bool is_new_job)
{
    const slurmctld_resv_t *reservation = job->partition ? NULL : reservation_of(job);
    return find_by_name(reservation ? reservation->partition : job->partition, is_new_job);
}

/* 0 unless the partition's setting, or else the cluster's, is one for each CPU. */
static long per_cpu_mb(uint64_t in_partition, uint64_t in_cluster)
{
    uint64_t setting = in_partition ? in_partition : in_cluster;
    return setting & MEM_PER_CPU ? (long)(setting & ~MEM_PER_CPU) : 0;
}

static int is_cpus_per_gpu(void *entry, void *unused)
{
    (void)unused;
    return ((const job_defaults_t *)entry)->type == JOB_DEF_CPU_PER_GPU;
}

static long cpus_per_gpu(const part_record_t *partition)
{
    slurm_list_t lists[] = {partition->job_defaults_list, slurm_conf.job_defaults_list};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        const job_defaults_t *found =
            lists[i] ? list_find_first(lists[i], is_cpus_per_gpu, NULL) : NULL;
        if (found)
            return (long)MIN(found->value, UINT16_MAX);
    }
    return 0;
}

static struct partition describe_partition(const part_record_t *record)
{
    uint16_t own_unit = record->cr_type & (CR_CORE | CR_SOCKET);
    return (struct partition){
        .name = record->name,
        .max_nodes = record->max_nodes == INFINITE ? 0 : record->max_nodes,
        .default_memory_per_cpu_mb =
            per_cpu_mb(record->def_mem_per_cpu, slurm_conf.def_mem_per_cpu),
        .max_memory_per_cpu_mb = per_cpu_mb(record->max_mem_per_cpu, slurm_conf.max_mem_per_cpu),
        .cpus_per_gpu = cpus_per_gpu(record),
        .gives_whole_nodes = record->max_share == 0,
        .gives_whole_sockets = (own_unit ? own_unit : slurm_conf.select_type_param) & CR_SOCKET,
        .allocates_memory = slurm_conf.select_type_param & CR_MEMORY,
        .has_default_memory = (record->def_mem_per_cpu | slurm_conf.def_mem_per_cpu) & ~MEM_PER_CPU,
    };
}

/* Nodes */

/* The caller frees the bitmap. */
static bitstr_t *candidate_nodes(const struct partitions *partitions, const job_desc_msg_t *job)
{
    bitstr_t *nodes = bit_alloc(node_record_count), *excluded = NULL;
    for (int i = 0; i < partitions->count; i++)
        if (partitions->list[i]->node_bitmap)
            bit_or(nodes, partitions->list[i]->node_bitmap);
    if (job->exc_nodes && job->exc_nodes[0] && node_list_bitmap(job->exc_nodes, &excluded) == 0)
        bit_and_not(nodes, excluded);
    FREE_NULL_BITMAP(excluded);
    const slurmctld_resv_t *reservation = reservation_of(job);
    if (reservation && reservation->node_bitmap && !strchr(job->reservation, ',') &&
        !(reservation->flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES)))
        bit_and(nodes, reservation->node_bitmap);
    return nodes;
}

static long memory_mb(const node_record_t *node)
{
    uint64_t usable_mb = node->real_memory - MIN(node->mem_spec_limit, node->real_memory);
    return slurm_conf.select_type_param & CR_MEMORY ? (long)usable_mb : 0;
}

static struct inventory take_inventory(const struct site *site, int index,
                                       const struct job_state *state)
{
    const struct records *records = site->context;
    const job_desc_msg_t *job = records->job;
    struct partitions partitions = index == ALL_PARTITIONS
                                       ? records->partitions
                                       : (struct partitions){1, &records->partitions.list[index]};
    struct inventory inventory = {0};
    bitstr_t *nodes = candidate_nodes(&partitions, job);
    struct job_request request = job_desc_read(job);
    long gpus = job_request_node_gpus(&request);
    struct geometry *geometries = NULL;
    FOR_EACH_NODE (node, nodes) {
        const node_record_t *record = node_record_table_ptr[node];
        long node_gpus = record && gpus ? (long)gres_node_config_cnt(record->gres_list, "gpu") : 0;
        if (!record || !features_match(record->features, job->features) || node_gpus < gpus)
            continue;
        if (!state->spread && partitions.count == 1 &&
            !geometry_fits_partition(record, partitions.list[0])) {
            inventory.has_capped_nodes = true;
            continue;
        }
        const struct geometry *geometry = geometry_find(&geometries, record);
        /* A spread job gets whole nodes, and each node isolates its own domains. */
        enum lane_kind kind = state->spread ? LANES_OF_CORES : lane_kind_of(state);
        inventory_add(
            &inventory,
            (struct node_kind){.count = 1,
                               .cores = geometry->usable_cores,
                               .lane_cores = geometry->lanes[kind][state->asked_lane == 1].width,
                               .threads = record->tpc,
                               .memory_mb = memory_mb(record),
                               .gpus = node_gpus},
            geometry->sockets);
    }
    geometry_destroy_all(&geometries);
    FREE_NULL_BITMAP(nodes);
    return inventory;
}

/* Accounting */

/* Only --protect depends on the QOS, so no other job needs its default looked up. */
static const char *find_qos(const struct site *site, int index, const struct job_state *state)
{
    struct records *records = site->context;
    if (!state->protect_permille)
        return records->job->qos;
    xfree(records->qos);
    return records->qos = accounting_qos_name(records->job, records->partitions.list[index]);
}

static int check_limits(const struct site *site, int index, const struct holding *holding,
                        struct errmsg *err)
{
    const struct records *records = site->context;
    return accounting_check(records->job, records->partitions.list[index], holding, err);
}

struct site *site_open(const job_desc_msg_t *job, bool is_new_job, bool stock_cons_tres)
{
    struct partitions partitions = find_partitions(job, is_new_job);
    if (partitions.count == 0)
        return NULL;
    struct records *records = xmalloc(sizeof *records);
    *records = (struct records){job, partitions,
                                xcalloc(partitions.count, sizeof *records->described), NULL};
    for (int i = 0; i < partitions.count; i++)
        records->described[i] = describe_partition(partitions.list[i]);
    struct site *site = xmalloc(sizeof *site);
    *site = (struct site){.partitions = records->described,
                          .partition_count = partitions.count,
                          .stock_cons_tres = stock_cons_tres,
                          .since_23_02 = SLURM_IS_AT_LEAST(23, 2),
                          .inventory = take_inventory,
                          .qos = find_qos,
                          .check_limits = check_limits,
                          .context = records};
    return site;
}

void site_close(struct site *site)
{
    struct records *records = site->context;
    xfree(records->partitions.list);
    xfree(records->described);
    xfree(records->qos);
    xfree(records);
    xfree(site);
}
