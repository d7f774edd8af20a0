#include "selector/shared/job.h"

#include <math.h>
#include <stdlib.h>

#include "common/comment/comment.h"
#include "common/util/hash.h"
#include "model/sched/shape.h"

static uint32_t compact_size(const job_record_t *job)
{
    const details_t *details = job->details;
    bool names_tasks = job->bit_flags & JOB_NTASKS_SET || details->ntasks_per_node;
    if (names_tasks && details->num_tasks)
        return details->num_tasks * MAX(details->cpus_per_task, 1);
    return job->total_cpus;
}

struct profile_key job_profile_key(const job_record_t *job, const struct job_state *state)
{
    return profile_key_make(job->user_id, job->name ? job->name : "",
                            state ? (uint32_t)state->cpus : compact_size(job));
}

static double time_limit_s(const job_record_t *job)
{
    uint32_t minutes = job->time_limit;
    if (minutes == NO_VAL && job->part_ptr)
        minutes = job->part_ptr->default_time != NO_VAL ? job->part_ptr->default_time
                                                        : job->part_ptr->max_time;
    return minutes >= NO_VAL ? INFINITY : 60.0 * minutes;
}

struct sched_job job_to_sched_job(const job_record_t *job, const struct job_state *state,
                                  const struct profiles *profiles, int nodes)
{
    struct profile_key key = job_profile_key(job, state);
    return (struct sched_job){
        .job_id = job->job_id,
        .app = profiles_recognise(profiles, &key, state->declared),
        .uid = job->user_id,
        /* Jobs of different users without an account must not count as one account. */
        .account = job->account ? hash_string(job->account) : job->user_id,
        .label = job->mcs_label ? hash_string(job->mcs_label) : 0,
        .own_user_only = WHOLE_NODE_IS(job->details, WHOLE_NODE_USER),
        .spread = state->spread,
        .automatic = state->automatic,
        .by_default = state->by_default,
        .isolate = state->isolate,
        .protect_pct = (double)state->protect_permille / 10,
        .min_share = (double)state->min_share_pct / 100,
        .nodes = nodes,
        .time_limit_s = time_limit_s(job),
    };
}

int job_lane_nodes(const job_record_t *job, const struct job_state *state)
{
    struct shape shape;
    return state->automatic && shape_parse(state->on_lanes, &shape) ? (int)shape.min_nodes
                                                                    : (int)job->details->min_nodes;
}

int job_waiting_count(const job_record_t *job)
{
    if (!IS_JOB_PENDING(job) || !job->priority || !job->details || job->het_job_id ||
        (job->state_reason != WAIT_NO_REASON && job->state_reason != WAIT_PRIORITY &&
         job->state_reason != WAIT_RESOURCES))
        return 0;
    const job_array_struct_t *array = job->array_recs;
    if (!array || array->task_cnt <= 1)
        return 1;
    uint32_t allowed = array->max_run_tasks - MIN(array->tot_run_tasks, array->max_run_tasks);
    return (int)(array->max_run_tasks ? MIN(array->task_cnt, allowed) : array->task_cnt);
}

bool job_goes_before(const job_record_t *a, const job_record_t *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->job_id < b->job_id;
}

bool comment_edit(char **comment, const char *prefix, const char *word)
{
    char *edited = comment_replace(*comment, prefix, word);
    bool changed = edited && xstrcmp(edited, *comment ? *comment : "") != 0;
    if (changed) {
        xfree(*comment);
        *comment = xstrdup(edited);
    }
    free(edited);
    return changed;
}

void job_write_state(job_record_t *job, const struct job_state *state)
{
    char word[JOB_STATE_MAX_BYTES];
    job_state_format(state, word);
    if (comment_edit(&job->admin_comment, JOB_STATE_PREFIX, word))
        last_job_update = time(NULL);
}

void job_remove_word(job_record_t *job, const char *prefix)
{
    size_t length;
    if (comment_find(job->admin_comment, prefix, &length))
        comment_edit(&job->admin_comment, prefix, NULL);
}
