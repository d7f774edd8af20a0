#include "agent/shuttering.h"

#include <math.h>

#include "agent/agent_job.h"
#include "common/util/clock.h"
#include "model/interference/shutter.h"

/* The job's rate over a window that opens at `start_ns`. */
static double measure(struct agent_job *job, int64_t start_ns, int64_t window_ns)
{
    clock_sleep_until(start_ns);
    struct reading first = agent_job_read(job);
    clock_sleep_until(start_ns + window_ns);
    struct reading last = agent_job_read(job);
    int64_t length_ns = last.at_ns - first.at_ns;
    /* A window that the agent all but slept through says too little. */
    return length_ns < window_ns / 2 ? NAN
                                     : reading_progress(&first, &last) / seconds_of(length_ns);
}

static void take_shutter(struct agent *agent, struct agent_job *runner, int64_t start_ns,
                         const struct shutter_timing *timing)
{
    int64_t stride_ns = timing->window_ns + timing->settle_ns;
    struct shutter_sample sample;
    clock_sleep_until(start_ns - timing->settle_ns);
    agent_job_meter(runner, METER_BRIEF);
    sample.before = measure(runner, start_ns, timing->window_ns);

    for (size_t i = 0; i < agent->running_count; i++)
        if (agent->running[i] != runner)
            agent_job_pause(agent->running[i], start_ns + stride_ns + timing->window_ns);
    sample.during = measure(runner, start_ns + stride_ns, timing->window_ns);
    for (size_t i = 0; i < agent->running_count; i++)
        agent_job_release(agent->running[i]);

    sample.after = measure(runner, start_ns + 2 * stride_ns, timing->window_ns);
    agent_job_meter(runner, METER_OFF);
    if (!isnan(sample.before + sample.during + sample.after))
        agent_job_add_sample(runner, &sample);
}

bool shuttering_step(struct agent *agent, int64_t horizon_ns)
{
    int jobs = (int)agent->running_count;
    struct shutter_timing timing = shutter_timing_for(
        agent->settings.budget_pct, llround(agent->settings.window_ms * MS_NS), jobs);

    int64_t offset_ns = clock_epoch_offset_ns();
    int64_t from_ns = clock_monotonic_ns() + offset_ns;
    struct shutter next = shutter_next(&timing, from_ns, jobs);
    /* Nobody is paused for the sake of a job that cannot be measured. */
    while (next.start_ns - from_ns <= horizon_ns &&
           !agent_job_shows_progress(agent->running[next.turn]))
        next = shutter_next(&timing, next.start_ns + 1, jobs);
    if (next.start_ns - from_ns > horizon_ns)
        return false;
    take_shutter(agent, agent->running[next.turn], next.start_ns - offset_ns, &timing);
    return true;
}
