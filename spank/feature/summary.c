/* Receives the summary of a step that ran with --slack, and merges it into the job's for posting.
 */
#include <stdio.h>
#include <unistd.h>

#include "node/ipc/summary_socket.h"
#include "spank/core/job_file.h"
#include "spank/feature/feature.h"

static char name[64];
static int socket_fd = -1;

static void summary_step_start(const struct step *step)
{
    if (!step->options.slack)
        return;
    struct errmsg err;
    snprintf(name, sizeof name, "weft-summary-%u-%d", step->job_id, (int)getpid());
    socket_fd = summary_socket_open(name, &err);
    if (socket_fd < 0)
        slurm_error("weft: summary disabled: %s", err.text);
}

static void summary_task_start(const struct step *step, int local_task)
{
    (void)step, (void)local_task;
    if (socket_fd >= 0)
        step_setenv(SUMMARY_SOCKET_VARIABLE, name);
}

/* The word is formatted here from the numbers, so no text from the job reaches the comment. Only
 * a node that posts has the file. */
static void keep_summary(uint32_t job_id, struct summary *summary)
{
    int fd = job_file_open(job_id, false, NULL);
    if (fd < 0)
        return;
    struct job_file file;
    struct summary held;
    struct errmsg err;
    job_file_begin(fd, &file);
    if (summary_parse(file.summary, &held, NULL) > 0)
        summary_merge(summary, &held);
    if (summary_format(summary, file.summary, &err) < 0)
        slurm_verbose("weft: failed to record the summary: %s", err.text);
    job_file_end(fd, &file);
    close(fd);
}

static void summary_tasks_ended(const struct step *step)
{
    if (socket_fd < 0)
        return;
    struct summary summary;
    if (summary_socket_collect(socket_fd, step->uid, &summary))
        keep_summary(step->job_id, &summary);
    close(socket_fd);
    socket_fd = -1;
}

const struct feature feature_summary = {
    .step_start = summary_step_start,
    .task_start = summary_task_start,
    .tasks_ended = summary_tasks_ended,
};
