#include "selector/job_submit/inventory.h"

#include <string.h>

#include "common/util/array.h"
#include "selector/job_submit/job_desc.h"
#include "selector/shared/geometry.h"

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

struct partitions partitions_find(const job_desc_msg_t *job, bool is_new_job)
{
    const slurmctld_resv_t *reservation = job->partition ? NULL : reservation_of(job);
    return find_by_name(reservation ? reservation->partition : job->partition, is_new_job);
}

uint16_t partition_select_parameters(const part_record_t *partition)
{
    uint16_t own = partition->cr_type & (CR_CORE | CR_SOCKET);
    return own ? own | (slurm_conf.select_type_param & CR_MEMORY) : slurm_conf.select_type_param;
}

/* Nodes */

static bool has_feature(const node_record_t *node, const char *name, size_t length)
{
    for (const char *at = node->features; at && *at; at += *at == ',') {
        size_t own = strcspn(at, ",");
        if (own == length && strncmp(at, name, length) == 0)
            return true;
        at += own;
    }
    return false;
}

/* Evaluates "a&b" and "a|b". For anything else every node counts, and the select plugin judges. */
static bool has_features(const node_record_t *node, const char *expression)
{
    if (!expression || !*expression || strpbrk(expression, "[(*!"))
        return true;
    bool any = strchr(expression, '|');
    if (any && strpbrk(expression, "&,"))
        return true;
    for (const char *at = expression; *at; at += *at != '\0') {
        size_t length = strcspn(at, "&|,");
        if (has_feature(node, at, length) == any)
            return any;
        at += length;
    }
    return !any;
}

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

static void count_node(struct inventory *inventory, struct node_kind kind)
{
    struct node_kind *known = inventory->kinds, *end = known + inventory->kind_count;
    while (known < end && (known->cores != kind.cores || known->threads != kind.threads ||
                           known->lane_cores != kind.lane_cores ||
                           known->memory_mb != kind.memory_mb || known->gpus != kind.gpus))
        known++;
    if (known == end) {
        xrecalloc(inventory->kinds, inventory->kind_count + 1, sizeof kind);
        known = &inventory->kinds[inventory->kind_count++];
        *known = kind;
    }
    known->count++;
}

/* Nodes of one kind report slightly different sizes. Rounding up keeps the kinds few, and refuses
 * nothing that fits. */
static long rounded_memory_mb(const node_record_t *node)
{
    uint64_t memory_mb = node->real_memory - MIN(node->mem_spec_limit, node->real_memory);
    return slurm_conf.select_type_param & CR_MEMORY ? (long)roundup(memory_mb, 100) : 0;
}

struct inventory inventory_of(const struct partitions *partitions, const job_desc_msg_t *job,
                              const struct job_state *state)
{
    struct inventory inventory = {.fewest_sockets = UINT16_MAX};
    bitstr_t *nodes = candidate_nodes(partitions, job);
    long gpus = MAX(tres_gpu_count(job->tres_per_node), job_desc_wants_gpus(job));
    struct geometry *geometries = NULL;
    FOR_EACH_NODE (node, nodes) {
        const node_record_t *record = node_record_table_ptr[node];
        long node_gpus = record && gpus ? (long)gres_node_config_cnt(record->gres_list, "gpu") : 0;
        if (!record || !has_features(record, job->features) || node_gpus < gpus)
            continue;
        if (!state->spread && partitions->count == 1 &&
            !geometry_fits_partition(record, partitions->list[0])) {
            inventory.has_capped_nodes = true;
            continue;
        }
        const struct geometry *geometry = geometry_find(&geometries, record);
        inventory.fewest_sockets = MIN(inventory.fewest_sockets, geometry->sockets);
        /* A spread job gets whole nodes, and each node isolates its own domains. */
        enum lane_kind kind = state->spread ? LANES_OF_CORES : lane_kind_of(state);
        count_node(
            &inventory,
            (struct node_kind){.cores = geometry->usable_cores,
                               .lane_cores = geometry->lanes[kind][state->asked_lane == 1].width,
                               .threads = record->tpc,
                               .memory_mb = rounded_memory_mb(record),
                               .gpus = node_gpus});
    }
    geometry_destroy_all(&geometries);
    FREE_NULL_BITMAP(nodes);
    return inventory;
}
