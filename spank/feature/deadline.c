/* --protect=deadline: tells the step's ranks when their job must end. They do the rest; see
 * pmpi/api/deadline.c. */
#include <stdatomic.h>
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/thread.h"
#include "spank/core/slurm_api.h"
#include "spank/feature/feature.h"

#define ANSWER_WAIT_S 2

/* The thread may outlive the step's hooks. */
static uint32_t job_id;
static atomic_llong job_end;

/* Slurm ends a job at its time limit, however late its deadline is. Returns 0 if it has neither. */
static time_t end_of(const slurm_job_info_t *job)
{
    if (job->time_limit == INFINITE)
        return job->deadline;
    return job->deadline ? MIN(job->deadline, job->end_time) : job->end_time;
}

static void *ask_controller(void *unused)
{
    job_info_msg_t *jobs = NULL;
    if (slurm_load_job(&jobs, job_id, SHOW_ALL) != SLURM_SUCCESS)
        return unused;
    for (uint32_t i = 0; i < jobs->record_count; i++) {
        const slurm_job_info_t *job = &jobs->job_array[i];
        if (JOB_ID_OF(job) == job_id)
            job_end = end_of(job);
    }
    slurm_free_job_info_msg(jobs);
    return unused;
}

static void step_start(const struct step *step)
{
    pthread_t thread;
    job_id = step->job_id;
    if (step->options.protects_deadline &&
        thread_start(&thread, "weft-deadline", ask_controller, NULL) == 0)
        thread_join_within(thread, ANSWER_WAIT_S);
}

static void task_start(const struct step *step, int local_task)
{
    (void)local_task;
    char text[24];
    if (!step->options.protects_deadline)
        return;
    snprintf(text, sizeof text, "%lld", (long long)job_end);
    step_setenv(JOB_END_VARIABLE, text);
    /* So that a program without progress marks is told why nothing changes. */
    if (!step->options.slack && step_preload() && !step_getenv("WEFT_REPORT"))
        step_setenv("WEFT_REPORT", "off");
}

const struct feature feature_deadline = {.step_start = step_start, .task_start = task_start};
