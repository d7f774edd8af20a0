#include "selector/census.h"

#include <pthread.h>

#include "common/array.h"
#include "common/permit.h"

#define MAX_AGE_S 10

static double compact_nodes(const job_record_t *job, const part_record_t *partition)
{
    double nodes = job->node_cnt;
    if (IS_JOB_PENDING(job))
        nodes =
            MAX(job->details->min_nodes, (double)job->details->min_cpus * partition->total_nodes /
                                             MAX(partition->total_cpus, 1));
    struct permit permit;
    return permit_parse(job->admin_comment, &permit) && !permit.spread ? nodes / LANE_COUNT : nodes;
}

static struct census count_jobs(const part_record_t *partition)
{
    struct census census = {.nodes = (int)partition->total_nodes};
    double asked_nodes = 0;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (const job_record_t *job; (job = list_next(jobs));) {
        if (job->part_ptr != partition || !job->details ||
            !(IS_JOB_RUNNING(job) || (IS_JOB_PENDING(job) && job->priority)))
            continue;
        long copies = IS_JOB_PENDING(job) && job->array_recs ? job->array_recs->task_cnt : 1;
        census.jobs += copies;
        asked_nodes += (double)copies * compact_nodes(job, partition);
    }
    list_iterator_destroy(jobs);
    census.asked_nodes = (long)asked_nodes;
    return census;
}

struct census census_of(const part_record_t *partition)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        const void *partition; /* only compared */
        time_t taken;
        struct census census;
    } recent[8];

    pthread_mutex_lock(&mutex);
    size_t at = 0;
    for (size_t i = 1; i < ARRAY_LENGTH(recent) && recent[at].partition != partition; i++)
        if (recent[i].partition == partition || recent[i].taken < recent[at].taken)
            at = i;
    time_t now = time(NULL);
    if (recent[at].partition != partition || now - recent[at].taken > MAX_AGE_S) {
        recent[at].partition = partition;
        recent[at].taken = now;
        recent[at].census = count_jobs(partition);
    }
    struct census census = recent[at].census;
    pthread_mutex_unlock(&mutex);
    return census;
}
