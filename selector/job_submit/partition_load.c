#include "selector/job_submit/partition_load.h"

#include <pthread.h>

#include "common/comment/job_state.h"
#include "common/util/array.h"

#define MAX_AGE_S 10

static double compact_nodes(const job_record_t *job, const part_record_t *partition)
{
    double nodes = job->node_cnt;
    if (IS_JOB_PENDING(job))
        nodes =
            MAX(job->details->min_nodes, (double)job->details->min_cpus * partition->total_nodes /
                                             MAX(partition->total_cpus, 1));
    struct job_state state;
    return job_state_parse(job->admin_comment, &state) && !state.spread ? nodes / LANE_COUNT
                                                                        : nodes;
}

static struct partition_load count_jobs(const part_record_t *partition)
{
    struct partition_load load = {.nodes = (int)partition->total_nodes};
    double asked_nodes = 0;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (const job_record_t *job; (job = list_next(jobs));) {
        if (job->part_ptr != partition || !job->details ||
            !(IS_JOB_RUNNING(job) || (IS_JOB_PENDING(job) && job->priority)))
            continue;
        long copies = IS_JOB_PENDING(job) && job->array_recs ? job->array_recs->task_cnt : 1;
        load.jobs += copies;
        asked_nodes += (double)copies * compact_nodes(job, partition);
    }
    list_iterator_destroy(jobs);
    load.asked_nodes = (long)asked_nodes;
    return load;
}

struct partition_load partition_load_of(const part_record_t *partition)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        const void *partition; /* compared, never dereferenced */
        time_t taken;
        struct partition_load load;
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
        recent[at].load = count_jobs(partition);
    }
    struct partition_load load = recent[at].load;
    pthread_mutex_unlock(&mutex);
    return load;
}
