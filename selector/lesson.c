#include "selector/lesson.h"

#include <math.h>

#include "common/comment/sharing_usage.h"
#include "common/util/parse.h"
#include "selector/job.h"

/* Slurm gives these to jobs that run anything at all. */
static bool has_telling_name(const job_record_t *job)
{
    static const char *const nameless[] = {"wrap", "sbatch", "interactive", "no-shell",
                                           "bash", "sh",     "allocation",  NULL};
    int index;
    return job->name && parse_choice(job->name, nameless, &index, NULL) < 0;
}

static bool ran_its_course(const job_record_t *job)
{
    return IS_JOB_COMPLETE(job) && job->exit_code == 0 && job->derived_ec == 0 &&
           job->tot_sus_time == 0 && job->resize_time == 0;
}

static bool fills_its_nodes(const job_record_t *job, const struct seat *seat)
{
    uint32_t cpus = 0;
    for (int i = 0; i < seat->stake_count; i++)
        cpus += node_record_table_ptr[seat->stakes[i].node]->cpus_efctv;
    return job->total_cpus >= cpus;
}

static const struct summary *read_summary(const job_record_t *job, struct summary *summary)
{
    struct errmsg err;
    int found = summary_parse(job->admin_comment, summary, &err);
    if (found < 0)
        info("weft: ignoring the summary of JobId=%u: %s", job->job_id, err.text);
    return found > 0 ? summary : NULL;
}

/* The shutters measured the time beside a partner, and the run stands for all of the job's. */
static double lost_share(const job_record_t *job, const struct exposure *exposure)
{
    struct sharing_usage account;
    if (sharing_usage_parse(job->admin_comment, &account, NULL) <= 0 ||
        !sharing_usage_is_reliable(&account))
        return NAN;
    double shared = 0;
    for (int i = 0; i < RUN_MAX_PARTNERS; i++)
        shared += exposure->with[i].share;
    return shared > 0 ? shared * (1 - sharing_usage_speed(&account)) : NAN;
}

bool lesson_draw(struct books *books, const struct profiles *profiles, const job_record_t *job,
                 struct lesson *lesson)
{
    const struct seat *seat = books_seat(books, job->job_id);
    if (!seat)
        return false;
    struct job_state job_state = job_state_blank();
    bool has_permit = job_state_parse(job->admin_comment, &job_state);
    bool compact = !has_permit && fills_its_nodes(job, seat);
    struct exposure exposure = {0};
    bool on_a_lane = books_leave(books, profiles, job->job_id, &exposure) && !job_state.isolate;
    if (!job->details || !has_telling_name(job))
        return false;

    enum run_layout layout = RUN_OTHER;
    if (ran_its_course(job) && (compact || on_a_lane))
        layout = compact ? RUN_COMPACT : RUN_LANE;
    struct summary space;
    const struct summary *summary = read_summary(job, &space);
    time_t now = time(NULL);
    lesson->key = job_profile_key(job, has_permit ? &job_state : NULL);
    lesson->run = run_describe(layout, now, difftime(now, job->start_time), summary);
    if (layout == RUN_LANE) {
        lesson->run.exposure = exposure;
        lesson->run.lost_share = lost_share(job, &exposure);
    }
    return summary || (layout != RUN_OTHER && lesson->run.rate > 0) ||
           !isnan(lesson->run.lost_share);
}
