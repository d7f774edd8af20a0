#include "selector/ctld/observation.h"

#include <math.h>

#include "common/comment/sharing_usage.h"
#include "model/sched/shape_fit.h"
#include "selector/shared/job.h"

static bool completed_normally(const job_record_t *job)
{
    return IS_JOB_COMPLETE(job) && job->exit_code == 0 && job->derived_ec == 0 &&
           job->tot_sus_time == 0 && job->resize_time == 0;
}

static bool fills_its_nodes(const job_record_t *job, const struct job_alloc *alloc)
{
    uint32_t cpus = 0;
    for (int i = 0; i < alloc->node_count; i++)
        cpus += node_record_table_ptr[alloc->nodes[i].node]->cpus_efctv;
    return job->total_cpus >= SHAPE_FULL_SHARE * cpus;
}

static const struct summary *read_summary(const job_record_t *job, struct summary *summary)
{
    struct errmsg err;
    int found = summary_parse(job->admin_comment, summary, &err);
    if (found < 0)
        info("weft: ignoring the summary of JobId=%u: %s", job->job_id, err.text);
    return found > 0 ? summary : NULL;
}

bool observation_take(struct alloc_state *allocs, const struct profiles *profiles,
                      const job_record_t *job, struct observation *observation)
{
    const struct job_alloc *alloc = alloc_state_find(allocs, job->job_id);
    time_t now = time(NULL);
    observation->lane_run = (struct lane_run){.speedup = NAN};
    if (!alloc)
        return false;
    if (alloc->lane != JOB_STATE_NO_LANE && alloc->state.automatic) {
        double held_s = difftime(now, job->start_time) - (double)job->tot_sus_time;
        observation->lane_run.held_node_s = fmax(held_s, 1) * alloc->node_count / LANE_COUNT;
        observation->lane_run.idle_node_s =
            lane_map_idle_node_s(allocs->lane_map, job->job_id, (double)now);
    }
    struct job_state state = job_state_blank();
    bool has_state = job_state_parse(job->admin_comment, &state);
    bool compact = (!has_state || state.compact) && fills_its_nodes(job, alloc);
    struct exposure exposure = {0};
    bool on_a_lane = alloc_state_remove(allocs, profiles, job->job_id, &exposure) && !state.isolate;
    if (!job->details || !job->name || !profile_name_is_specific(job->name))
        return false;

    enum run_layout layout = RUN_OTHER;
    if (completed_normally(job) && (compact || on_a_lane))
        layout = compact ? RUN_COMPACT : RUN_LANE;
    struct summary parsed;
    const struct summary *summary = read_summary(job, &parsed);
    observation->key = job_profile_key(job, has_state ? &state : NULL);
    observation->run = run_describe(layout, now, difftime(now, job->start_time), summary);
    if (layout == RUN_LANE) {
        struct sharing_usage usage;
        observation->run.exposure = exposure;
        if (sharing_usage_parse(job->admin_comment, &usage, NULL) > 0)
            observation->run.lost_share = run_lost_share(&exposure, &usage);
    }
    return summary || (layout != RUN_OTHER && observation->run.rate > 0) ||
           !isnan(observation->run.lost_share);
}
