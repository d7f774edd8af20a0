#include "selector/ctld/cluster_load.h"

#include "common/util/array.h"
#include "selector/shared/job.h"

#define SHORT_LIST 500 /* a scan of so many jobs takes about as long as one job test */

static int count_idle(const struct alloc_state *allocs, bitstr_t *among)
{
    if (!among || bit_size(among) != bit_size(allocs->busy) ||
        bit_size(among) != bit_size(avail_node_bitmap))
        return 0;
    bitstr_t *idle = bit_copy(among);
    bit_and(idle, avail_node_bitmap);
    bit_and_not(idle, allocs->busy);
    int count = bit_set_count(idle);
    FREE_NULL_BITMAP(idle);
    return count;
}

static int *waiting_in(struct cluster_load *load, const void *partition)
{
    int at = 0;
    while (at < load->partition_count && load->partitions[at].partition != partition)
        at++;
    if (at == load->partition_count) {
        xrecalloc(load->partitions, ++load->partition_count, sizeof *load->partitions);
        load->partitions[at] = (struct partition_queue){partition, 0};
    }
    return &load->partitions[at].waiting_jobs;
}

static void count_waiting(struct cluster_load *load, const job_record_t *job, int count)
{
    if (!job->part_ptr_list) {
        *waiting_in(load, job->part_ptr) += count;
        return;
    }
    slurm_iterator_t partitions = list_iterator_create(job->part_ptr_list);
    for (const void *partition; (partition = list_next(partitions));)
        *waiting_in(load, partition) += count;
    list_iterator_destroy(partitions);
}

/* Slurm has estimated the nodes of a job that names only tasks, in node_cnt_wag. */
static int written_size(const job_record_t *job)
{
    struct job_state state;
    if (job_state_parse(job->admin_comment, &state) && !state.spread)
        return howmany(job_lane_nodes(job, &state), LANE_COUNT);
    return (int)(job->details->max_nodes ? job->details->min_nodes
                                         : MAX(job->details->min_nodes, job->node_cnt_wag));
}

static void describe_head(struct cluster_load *load, const job_record_t **head, int count)
{
    load->head_count = 0;
    for (int i = 0; i < count; i++) {
        int size = written_size(head[i]);
        for (int copies = job_waiting_count(head[i]);
             copies > 0 && load->head_count < PAIRING_LOOKAHEAD; copies--) {
            load->head_ids[load->head_count] = head[i]->job_id;
            load->head_sizes[load->head_count++] = size;
        }
    }
}

bool cluster_load_refresh(struct cluster_load *load, struct alloc_state *allocs)
{
    time_t now = time(NULL);
    int record_count = list_count(job_list);
    bool changed = load->outdated || record_count != load->record_count;
    if (now == load->taken && !(changed && record_count <= SHORT_LIST))
        return false;
    load->in_use = true;
    load->outdated = false;
    load->taken = now;
    load->record_count = record_count;
    load->partition_count = 0;

    const job_record_t *head[PAIRING_LOOKAHEAD];
    int count = 0;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (const job_record_t *job; (job = list_next(jobs));) {
        int waiting = job_waiting_count(job);
        if (waiting == 0)
            continue;
        count_waiting(load, job, waiting);
        if (count == PAIRING_LOOKAHEAD && !job_goes_before(job, head[count - 1]))
            continue;
        int at = count < PAIRING_LOOKAHEAD ? count++ : count - 1;
        for (; at > 0 && job_goes_before(job, head[at - 1]); at--)
            head[at] = head[at - 1];
        head[at] = job;
    }
    list_iterator_destroy(jobs);
    describe_head(load, head, count);
    cluster_load_update_lanes(load, allocs);
    return true;
}

struct partition_load cluster_load_of_partition(struct cluster_load *load,
                                                const struct alloc_state *allocs,
                                                const job_record_t *job)
{
    const part_record_t *partition = job->part_ptr;
    if (!partition)
        return (struct partition_load){0};
    int others = *waiting_in(load, partition) - (job_waiting_count(job) > 0);
    return (struct partition_load){.nodes = (int)partition->total_nodes,
                                   .idle_nodes = count_idle(allocs, partition->node_bitmap),
                                   .waiting_jobs = MAX(others, 0)};
}

void cluster_load_job_started(struct cluster_load *load, struct alloc_state *allocs,
                              const job_record_t *job)
{
    const struct job_alloc *alloc = alloc_state_find(allocs, job->job_id);
    load->in_use |= alloc && alloc->state.automatic;
    if (!load->in_use)
        return;
    load->outdated = true;
    count_waiting(load, job, -1);
    /* A task that leaves its array's record gets a new id. */
    int at = 0;
    while (at < load->head_count && load->head_ids[at] != job->job_id &&
           load->head_ids[at] != job->array_job_id)
        at++;
    if (at < load->head_count) {
        load->head_count--;
        load->head_ids[at] = load->head_ids[load->head_count];
        load->head_sizes[at] = load->head_sizes[load->head_count];
    }
    cluster_load_update_lanes(load, allocs);
}

void cluster_load_update_lanes(const struct cluster_load *load, struct alloc_state *allocs)
{
    if (load->in_use && allocs->lane_map)
        lane_map_update_demand(allocs->lane_map, count_idle(allocs, avail_node_bitmap),
                               load->head_sizes, load->head_count, (double)time(NULL));
}

void cluster_load_clear(struct cluster_load *load)
{
    xfree(load->partitions);
    *load = (struct cluster_load){0};
}
