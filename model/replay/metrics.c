#include "model/replay/replay.h"

#include <math.h>

static double size_in_nodes(const struct replay_setup *setup, const struct replay_job *job)
{
    return job->cpus ? (double)job->cpus / setup->cpus_per_node : job->nodes;
}

double replay_offered_load(const struct replay_setup *setup)
{
    double node_s = 0,
           span_s = setup->jobs[setup->job_count - 1].submit_s - setup->jobs[0].submit_s;
    for (int i = 0; i < setup->job_count; i++)
        node_s += setup->jobs[i].run_s * size_in_nodes(setup, &setup->jobs[i]);
    return span_s > 0 ? node_s / setup->nodes / span_s : INFINITY;
}

struct replay_metrics replay_measure(const struct replay_setup *setup,
                                     const struct replay_outcome *outcomes)
{
    struct replay_metrics metrics = {.worst_speedup = INFINITY};
    double held_node_s = 0;
    for (int i = 0; i < setup->job_count; i++) {
        const struct replay_job *job = &setup->jobs[i];
        double wait_s = outcomes[i].start_s - job->submit_s;
        double took_s = outcomes[i].end_s - outcomes[i].start_s;
        metrics.makespan_s = fmax(metrics.makespan_s, outcomes[i].end_s - setup->jobs[0].submit_s);
        metrics.mean_turnaround_s += wait_s + took_s;
        metrics.mean_wait_s += wait_s;
        metrics.max_wait_s = fmax(metrics.max_wait_s, wait_s);
        /* Relative to the compact run time, so that a partner's slowdown counts like waiting. */
        metrics.mean_bounded_slowdown +=
            fmax(1, (wait_s + took_s) / fmax(job->run_s, REPLAY_SHORT_JOB_S));
        metrics.worst_speedup = fmin(metrics.worst_speedup, job->run_s / took_s);
        metrics.striped_jobs += outcomes[i].striped;
        metrics.slowed_jobs += took_s > job->run_s * (1 + REPLAY_SLOWED_BY);
        held_node_s += took_s * size_in_nodes(setup, job);
    }
    metrics.mean_turnaround_s /= setup->job_count;
    metrics.mean_wait_s /= setup->job_count;
    metrics.mean_bounded_slowdown /= setup->job_count;
    metrics.utilisation = held_node_s / setup->nodes / metrics.makespan_s;
    return metrics;
}
