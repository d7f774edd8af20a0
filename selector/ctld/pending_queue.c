#include "selector/ctld/pending_queue.h"

#include <string.h>

#include "common/comment/comment.h"
#include "selector/shared/job.h"

static int position_of(const struct pending_queue *pending, uint32_t job_id)
{
    int at = pending->count - 1;
    while (at >= 0 && pending->jobs[at].job.job_id != job_id)
        at--;
    return at;
}

/* Lists the first pending jobs that have a job state, by priority, and returns the count. */
static int find_head(const job_record_t *head[PENDING_QUEUE_MAX])
{
    int count = 0;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (const job_record_t *job; (job = list_next(jobs));) {
        size_t length;
        if (!job_waiting_count(job) ||
            (count == PENDING_QUEUE_MAX && !job_goes_before(job, head[count - 1])) ||
            !comment_find(job->admin_comment, JOB_STATE_PREFIX, &length))
            continue;
        int at = count < PENDING_QUEUE_MAX ? count++ : count - 1;
        for (; at > 0 && job_goes_before(job, head[at - 1]); at--)
            head[at] = head[at - 1];
        head[at] = job;
    }
    list_iterator_destroy(jobs);
    return count;
}

/* A job with constraints on its lane or partner might not take a lane that another job leaves. */
static bool takes_any_lane(const struct job_state *state)
{
    return !state->spread && !state->isolate && !state->protect_permille &&
           state->asked_lane == JOB_STATE_NO_LANE;
}

static void take_snapshot(struct pending_queue *pending, const struct profiles *profiles,
                          time_t now)
{
    const job_record_t *head[PENDING_QUEUE_MAX];
    int count = find_head(head);
    struct pending_queue *fresh = xmalloc(sizeof *fresh);
    fresh->taken = now;
    for (int i = 0; i < count; i++) {
        const job_record_t *job = head[i];
        struct job_state state;
        if (!job_state_parse(job->admin_comment, &state) || !takes_any_lane(&state))
            continue;
        int before = position_of(pending, job->job_id);
        fresh->jobs[fresh->count++] = (struct pending_job){
            .partition = job->part_ptr,
            .job = job_to_sched_job(job, &state, profiles, job_lane_nodes(job, &state)),
            .copies = job_waiting_count(job),
            .deferral = before < 0 ? (struct deferral){0} : pending->jobs[before].deferral};
    }
    *pending = *fresh;
    xfree(fresh);
}

void pending_queue_look_ahead(struct pending_queue *pending, const struct profiles *profiles,
                              const job_record_t *job, struct pairing_request *request,
                              const struct sched_job *next_jobs[PAIRING_LOOKAHEAD])
{
    if (pending->taken != (time_t)request->now_s)
        take_snapshot(pending, profiles, (time_t)request->now_s);
    int own = position_of(pending, job->job_id);
    if (own < 0)
        return;
    request->deferral = &pending->jobs[own].deferral;
    request->next_jobs = next_jobs;
    for (int i = own; i < pending->count && request->next_count < PAIRING_LOOKAHEAD; i++) {
        int copies = pending->jobs[i].partition == job->part_ptr ? pending->jobs[i].copies : 0;
        for (int copy = i == own; copy < copies && request->next_count < PAIRING_LOOKAHEAD; copy++)
            next_jobs[request->next_count++] = &pending->jobs[i].job;
    }
}

/* The main scheduler takes the whole partition of a waiting job away from the jobs behind it. */
static bool waits_behind(const job_record_t *job, const job_record_t *first)
{
    return job_waiting_count(job) && job_goes_before(first, job) && job->part_ptr &&
           job->part_ptr->node_bitmap &&
           (job->part_ptr == first->part_ptr ||
            bit_overlap_any(job->part_ptr->node_bitmap, first->part_ptr->node_bitmap));
}

static const job_record_t *first_plain_job_behind(const job_record_t *first)
{
    const job_record_t *plain = NULL;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (const job_record_t *job; (job = list_next(jobs));) {
        size_t length;
        if (waits_behind(job, first) && (!plain || job_goes_before(job, plain)) &&
            !comment_find(job->admin_comment, JOB_STATE_PREFIX, &length))
            plain = job;
    }
    list_iterator_destroy(jobs);
    return plain;
}

bool pending_queue_plain_job_could_follow(const job_record_t *first)
{
    const job_record_t *plain = first_plain_job_behind(first);
    if (!plain)
        return false;
    const part_record_t *partition = plain->part_ptr;
    int64_t free_cpus = (int64_t)partition->total_cpus - plain->details->min_cpus;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (const job_record_t *job; free_cpus >= 0 && (job = list_next(jobs));) {
        if (IS_JOB_RUNNING(job) && job->node_bitmap && job->node_cnt)
            free_cpus -= (int64_t)job->total_cpus *
                         bit_overlap(job->node_bitmap, partition->node_bitmap) / job->node_cnt;
        else if (job->part_ptr == partition &&
                 (job == first || (waits_behind(job, first) && job_goes_before(job, plain))))
            free_cpus -= job->details->min_cpus;
    }
    list_iterator_destroy(jobs);
    return free_cpus >= 0;
}

void pending_queue_remove(struct pending_queue *pending, const job_record_t *job)
{
    /* A task that leaves its array's record gets a new id. */
    int at = position_of(pending, job->job_id);
    if (at < 0 && job->array_job_id)
        at = position_of(pending, job->array_job_id);
    if (at < 0)
        return;
    pending->jobs[at].deferral = (struct deferral){0};
    if (--pending->jobs[at].copies > 0)
        return;
    pending->count--;
    memmove(&pending->jobs[at], &pending->jobs[at + 1],
            (size_t)(pending->count - at) * sizeof pending->jobs[0]);
}
