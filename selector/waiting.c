#include "selector/waiting.h"

#include <string.h>

#include "common/comment/comment.h"
#include "selector/job.h"

static int position_of(const struct waiting *waiting, uint32_t job_id)
{
    int at = waiting->count - 1;
    while (at >= 0 && waiting->jobs[at].sched_job.job_id != job_id)
        at--;
    return at;
}

static bool waits_only_for_nodes(const job_record_t *job)
{
    return IS_JOB_PENDING(job) && job->priority && job->details && !job->het_job_id &&
           (job->state_reason == WAIT_NO_REASON || job->state_reason == WAIT_PRIORITY ||
            job->state_reason == WAIT_RESOURCES);
}

static bool goes_before(const job_record_t *a, const job_record_t *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->job_id < b->job_id;
}

/* Returns how many jobs with a permit it has put in `head`, best first. */
static int find_head(const job_record_t *head[WAITING_MAX])
{
    int count = 0;
    slurm_iterator_t jobs = list_iterator_create(job_list);
    for (const job_record_t *job; (job = list_next(jobs));) {
        size_t length;
        if (!waits_only_for_nodes(job) ||
            (count == WAITING_MAX && !goes_before(job, head[count - 1])) ||
            !comment_find(job->admin_comment, JOB_STATE_PREFIX, &length))
            continue;
        int at = count < WAITING_MAX ? count++ : count - 1;
        for (; at > 0 && goes_before(job, head[at - 1]); at--)
            head[at] = head[at - 1];
        head[at] = job;
    }
    list_iterator_destroy(jobs);
    return count;
}

/* A job with wishes of its own about the lane or the partner might not take what is left to it. */
static bool takes_any_lane(const struct job_state *job_state)
{
    return !job_state->spread && !job_state->isolate && !job_state->protect_permille &&
           job_state->asked_lane == JOB_STATE_NO_LANE;
}

static void take_snapshot(struct waiting *waiting, const struct profiles *profiles, time_t now)
{
    const job_record_t *head[WAITING_MAX];
    int count = find_head(head);
    struct waiting *fresh = xmalloc(sizeof *fresh);
    fresh->taken = now;
    for (int i = 0; i < count; i++) {
        const job_record_t *job = head[i];
        struct job_state job_state;
        if (!job_state_parse(job->admin_comment, &job_state) || !takes_any_lane(&job_state))
            continue;
        int before = position_of(waiting, job->job_id);
        fresh->jobs[fresh->count++] = (struct waiter){
            .partition = job->part_ptr,
            .sched_job = job_to_sched_job(job, &job_state, profiles, (int)job->details->min_nodes),
            .deferral = before < 0 ? (struct deferral){0} : waiting->jobs[before].deferral};
    }
    *waiting = *fresh;
    xfree(fresh);
}

void waiting_find_rivals(struct waiting *waiting, const struct profiles *profiles,
                         const job_record_t *job, struct pairing_request *request,
                         const struct sched_job *rivals[PAIRING_MAX_RIVALS])
{
    if (waiting->taken != (time_t)request->now_s)
        take_snapshot(waiting, profiles, (time_t)request->now_s);
    int own = position_of(waiting, job->job_id);
    if (own < 0)
        return;
    request->deferral = &waiting->jobs[own].deferral;
    request->rivals = rivals;
    for (int i = own + 1; i < waiting->count && request->rival_count < PAIRING_MAX_RIVALS; i++)
        if (waiting->jobs[i].partition == job->part_ptr)
            rivals[request->rival_count++] = &waiting->jobs[i].sched_job;
}

void waiting_remove(struct waiting *waiting, uint32_t job_id)
{
    int at = position_of(waiting, job_id);
    if (at < 0)
        return;
    waiting->count--;
    memmove(&waiting->jobs[at], &waiting->jobs[at + 1],
            (size_t)(waiting->count - at) * sizeof waiting->jobs[0]);
}
