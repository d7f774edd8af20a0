#include "model/replay/verdict.h"

#include <math.h>

#include "model/sched/policy.h"

#define LEAST_JOBS 20
#define CLEAR_CHANGE 0.02
#define LEAST_SHARE 0.1

static double eligible_share(const struct replay_setup *setup)
{
    double all_s = 0, eligible_s = 0;
    for (const struct replay_job *job = setup->jobs; job < setup->jobs + setup->job_count; job++) {
        double node_s =
            job->run_s * (job->cpus ? (double)job->cpus / setup->cpus_per_node : job->nodes);
        all_s += node_s;
        if (!job->cpus && 2 * job->nodes <= setup->nodes &&
            (!setup->by_default || job->nodes >= POLICY_DEFAULT_MIN_NODES))
            eligible_s += node_s;
    }
    return eligible_s / all_s;
}

static enum replay_reason choose_reason(const struct replay_verdict *verdict, int jobs)
{
    if (jobs < LEAST_JOBS)
        return REPLAY_FEW_JOBS;
    if (verdict->worst < 1 - CLEAR_CHANGE)
        return REPLAY_FASTER;
    if (verdict->best > 1 + CLEAR_CHANGE)
        return REPLAY_SLOWER;
    if (verdict->eligible_share < LEAST_SHARE)
        return REPLAY_SMALL_JOBS;
    if (verdict->best < 1 - CLEAR_CHANGE)
        return REPLAY_SOMETIMES_FASTER;
    return verdict->striped_share < LEAST_SHARE ? REPLAY_FEW_STRIPED : REPLAY_SMALL_GAIN;
}

struct replay_verdict replay_judge(const struct replay_setup *setup,
                                   const struct replay_metrics *compact,
                                   const struct replay_metrics *replays, int count)
{
    struct replay_verdict verdict = {.by_makespan = replay_offered_load(setup) > 1,
                                     .best = INFINITY,
                                     .eligible_share = eligible_share(setup)};
    for (const struct replay_metrics *own = replays; own < replays + count; own++) {
        double ratio = verdict.by_makespan ? own->makespan_s / compact->makespan_s
                                           : own->mean_turnaround_s / compact->mean_turnaround_s;
        verdict.best = fmin(verdict.best, ratio);
        verdict.worst = fmax(verdict.worst, ratio);
        verdict.striped_share += (double)own->striped_jobs / setup->job_count / count;
    }
    verdict.reason = choose_reason(&verdict, setup->job_count);
    return verdict;
}
