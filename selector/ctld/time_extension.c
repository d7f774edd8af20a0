#include "selector/ctld/time_extension.h"

#include <math.h>

#include "selector/shared/job.h"

/* Slurm warns srun about a minute before the end. */
#define LEAD_S (60 + 3 * TIME_EXTENSION_PERIOD_S)

/* An extension must not run into a reservation that the job is not part of. */
static time_t cut_at_reservations(const job_record_t *job, time_t end)
{
    if (!resv_list || !job->node_bitmap)
        return end;
    slurm_iterator_t reservations = list_iterator_create(resv_list);
    for (const slurmctld_resv_t *next; (next = list_next(reservations));)
        if (next != job->resv_ptr && next->node_bitmap && next->end_time > job->end_time &&
            !(next->flags & RESERVE_FLAG_TIME_FLOAT) && next->start_time < end &&
            bit_overlap_any(next->node_bitmap, job->node_bitmap))
            end = next->start_time;
    list_iterator_destroy(reservations);
    return end;
}

static void extend(const struct lane_map *lane_map, job_record_t *job, time_t now)
{
    if (!IS_JOB_RUNNING(job) || job->time_limit >= NO_VAL || job->preempt_time ||
        job->end_time > now + LEAD_S + job->warn_time)
        return;
    time_t due = job->start_time + job->tot_sus_time + 60 * (time_t)job->time_limit;
    time_t extension_min =
        (time_t)ceil(lane_map_extension_s(lane_map, job->job_id, (double)now) / 60);
    time_t end = cut_at_reservations(job, due + 60 * extension_min);
    struct job_state state;
    if (extension_min == 0 || end <= job->end_time || !job_state_parse(job->admin_comment, &state))
        return;
    job->end_time = job->end_time_exp = end;
    state.extension_min = (end - due + 59) / 60;
    job_write_state(job, &state);
    last_job_update = now;
}

void time_extension_apply(const struct alloc_state *allocs)
{
    time_t now = time(NULL);
    for (const struct job_alloc *alloc = LIST_FIRST(&allocs->jobs); alloc;
         alloc = LIST_NEXT(alloc, link)) {
        job_record_t *job =
            alloc->lane == JOB_STATE_NO_LANE ? NULL : find_job_record(alloc->job_id);
        if (job)
            extend(allocs->lane_map, job, now);
    }
}
