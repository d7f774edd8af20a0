#include "agent/shuttering.h"

#include <math.h>

#include "common/util/clock.h"
#include "model/interference/shutter.h"

#define COUNTER_WINDOW_MS 5
#define DEFAULT_WINDOW_MS 20

/* The job's rate over a window that opens at `start_ns`. */
static double measure_rate(struct agent_job *job, int64_t start_ns, int64_t window_ns)
{
    clock_sleep_until(start_ns);
    struct progress_reading first = agent_job_read(job);
    clock_sleep_until(start_ns + window_ns);
    struct progress_reading last = agent_job_read(job);
    int64_t length_ns = last.at_ns - first.at_ns;
    /* If the agent woke late, the window is too short to be accurate. */
    return length_ns < window_ns / 2 ? NAN
                                     : progress_between(&first, &last) / seconds_of(length_ns);
}

static void run_shutter(const struct job_table *table, struct agent_job *measured, int64_t start_ns,
                        const struct shutter_timing *timing)
{
    int64_t stride_ns = timing->window_ns + timing->settle_ns;
    struct shutter_sample sample;
    clock_sleep_until(start_ns - timing->settle_ns);
    agent_job_set_sampling(measured, SAMPLER_DENSE);
    sample.before = measure_rate(measured, start_ns, timing->window_ns);

    for (size_t i = 0; i < table->running_count; i++)
        if (table->running[i] != measured)
            agent_job_pause(table->running[i], start_ns + stride_ns + timing->window_ns);
    sample.during = measure_rate(measured, start_ns + stride_ns, timing->window_ns);
    for (size_t i = 0; i < table->running_count; i++)
        agent_job_resume(table->running[i]);

    sample.after = measure_rate(measured, start_ns + 2 * stride_ns, timing->window_ns);
    agent_job_set_sampling(measured, SAMPLER_OFF);
    if (!isnan(sample.before + sample.during + sample.after))
        agent_job_add_sample(measured, &sample);
}

bool shuttering_step(const struct agent *agent, const struct job_table *table, int64_t horizon_ns)
{
    double window_ms = agent->config.shutter_window_ms;
    if (window_ms == 0)
        window_ms = agent->basis == PROGRESS_INSTRUCTIONS ? COUNTER_WINDOW_MS : DEFAULT_WINDOW_MS;
    int jobs = (int)table->running_count;
    struct shutter_timing timing =
        shutter_timing_for(agent->config.shutter_budget_pct, llround(window_ms * MS_NS), jobs);

    int64_t offset_ns = clock_epoch_offset_ns();
    int64_t from_ns = clock_monotonic_ns() + offset_ns;
    struct shutter next = shutter_next(&timing, from_ns, jobs);
    /* Skip the turns of jobs that cannot be measured, rather than pause the others for nothing. */
    while (next.start_ns - from_ns <= horizon_ns &&
           !agent_job_is_measurable(table->running[next.turn]))
        next = shutter_next(&timing, next.start_ns + 1, jobs);
    if (next.start_ns - from_ns > horizon_ns)
        return false;
    run_shutter(table, table->running[next.turn], next.start_ns - offset_ns, &timing);
    return true;
}
