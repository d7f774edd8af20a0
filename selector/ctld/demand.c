#include "selector/ctld/demand.h"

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

static int *waiting_in(struct demand *demand, const void *partition)
{
    int at = 0;
    while (at < demand->partition_count && demand->partitions[at].partition != partition)
        at++;
    if (at == demand->partition_count) {
        xrecalloc(demand->partitions, ++demand->partition_count, sizeof *demand->partitions);
        demand->partitions[at] = (struct partition_demand){partition, 0};
    }
    return &demand->partitions[at].waiting_jobs;
}

static void count_waiting(struct demand *demand, const job_record_t *job, int count)
{
    if (!job->part_ptr_list) {
        *waiting_in(demand, job->part_ptr) += count;
        return;
    }
    slurm_iterator_t partitions = list_iterator_create(job->part_ptr_list);
    for (const void *partition; (partition = list_next(partitions));)
        *waiting_in(demand, partition) += count;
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

static void describe_head(struct demand *demand, const job_record_t **head, int count)
{
    demand->head_count = 0;
    for (int i = 0; i < count; i++) {
        int size = written_size(head[i]);
        for (int copies = job_waiting_count(head[i]);
             copies > 0 && demand->head_count < PAIRING_LOOKAHEAD; copies--) {
            demand->head_ids[demand->head_count] = head[i]->job_id;
            demand->head_sizes[demand->head_count++] = size;
        }
    }
}

bool demand_refresh(struct demand *demand, struct alloc_state *allocs)
{
    time_t now = time(NULL);
    int record_count = list_count(job_list);
    bool changed = demand->outdated || record_count != demand->record_count;
    if (now == demand->taken && !(changed && record_count <= SHORT_LIST))
        return false;
    demand->in_use = true;
    demand->outdated = false;
    demand->taken = now;
    demand->record_count = record_count;
    demand->partition_count = 0;

    const job_record_t *head[PAIRING_LOOKAHEAD];
    int count = 0;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (const job_record_t *job; (job = list_next(jobs));) {
        int waiting = job_waiting_count(job);
        if (waiting == 0)
            continue;
        count_waiting(demand, job, waiting);
        if (count == PAIRING_LOOKAHEAD && !job_goes_before(job, head[count - 1]))
            continue;
        int at = count < PAIRING_LOOKAHEAD ? count++ : count - 1;
        for (; at > 0 && job_goes_before(job, head[at - 1]); at--)
            head[at] = head[at - 1];
        head[at] = job;
    }
    list_iterator_destroy(jobs);
    describe_head(demand, head, count);
    demand_update_lanes(demand, allocs);
    return true;
}

struct partition_load demand_load(struct demand *demand, const struct alloc_state *allocs,
                                  const job_record_t *job)
{
    const part_record_t *partition = job->part_ptr;
    if (!partition)
        return (struct partition_load){0};
    int others = *waiting_in(demand, partition) - (job_waiting_count(job) > 0);
    return (struct partition_load){.nodes = (int)partition->total_nodes,
                                   .idle_nodes = count_idle(allocs, partition->node_bitmap),
                                   .waiting_jobs = MAX(others, 0)};
}

void demand_job_started(struct demand *demand, struct alloc_state *allocs, const job_record_t *job)
{
    const struct job_alloc *alloc = alloc_state_find(allocs, job->job_id);
    demand->in_use |= alloc && alloc->state.automatic;
    if (!demand->in_use)
        return;
    demand->outdated = true;
    count_waiting(demand, job, -1);
    /* A task that leaves its array's record gets a new id. */
    int at = 0;
    while (at < demand->head_count && demand->head_ids[at] != job->job_id &&
           demand->head_ids[at] != job->array_job_id)
        at++;
    if (at < demand->head_count) {
        demand->head_count--;
        demand->head_ids[at] = demand->head_ids[demand->head_count];
        demand->head_sizes[at] = demand->head_sizes[demand->head_count];
    }
    demand_update_lanes(demand, allocs);
}

void demand_update_lanes(const struct demand *demand, struct alloc_state *allocs)
{
    if (demand->in_use && allocs->lane_map)
        lane_map_update_demand(allocs->lane_map, count_idle(allocs, avail_node_bitmap),
                               demand->head_sizes, demand->head_count, (double)time(NULL));
}

void demand_clear(struct demand *demand)
{
    xfree(demand->partitions);
    *demand = (struct demand){0};
}
