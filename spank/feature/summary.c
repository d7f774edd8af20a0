/* Receives the summary of a step that ran with --slack, and posts it to the controller. */
#include <stdio.h>
#include <unistd.h>

#include "node/ipc/summary_socket.h"
#include "spank/core/admin_comment.h"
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

/* The word is formatted here from the numbers, so no text from the job reaches the comment. */
static void summary_tasks_ended(const struct step *step)
{
    if (socket_fd < 0)
        return;
    struct summary summary;
    struct errmsg err;
    char word[SUMMARY_MAX_BYTES];
    if (summary_socket_collect(socket_fd, step->uid, &summary) &&
        (summary_format(&summary, word, &err) < 0 ||
         admin_comment_post(step->job_id, word, &err) < 0))
        slurm_verbose("weft: failed to record the summary: %s", err.text);
    close(socket_fd);
    socket_fd = -1;
}

const struct feature feature_summary = {
    .step_start = summary_step_start,
    .task_start = summary_task_start,
    .tasks_ended = summary_tasks_ended,
};
