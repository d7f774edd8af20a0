/* Takes the summary of a step that ran with --slack, and passes it on to the controller. */
#include <stdio.h>
#include <unistd.h>

#include "node/ipc/summary_socket.h"
#include "spank/controller.h"
#include "spank/feature.h"

static char name[64];
static int mailbox = -1;

static void summary_step_start(const struct step *step)
{
    if (!step->options.slack)
        return;
    struct errmsg err;
    snprintf(name, sizeof name, "weft-summary-%u-%d", step->job_id, (int)getpid());
    mailbox = summary_socket_open(name, &err);
    if (mailbox < 0)
        slurm_error("weft: %s", err.text);
}

static void summary_task_start(const struct step *step, int local_task)
{
    (void)local_task;
    if (mailbox >= 0)
        step_setenv(step, SUMMARY_SOCKET_VARIABLE, name);
}

/* The word is written anew from the numbers, so nothing of the job's own text reaches the comment.
 */
static void summary_tasks_ended(const struct step *step)
{
    if (mailbox < 0)
        return;
    struct summary summary;
    struct errmsg err;
    char word[SUMMARY_MAX_BYTES];
    if (summary_socket_collect(mailbox, step->uid, &summary) &&
        (summary_format(&summary, word, &err) < 0 || controller_post(step->job_id, word, &err) < 0))
        slurm_verbose("weft: the summary is lost: %s", err.text);
    close(mailbox);
    mailbox = -1;
}

const struct feature feature_summary = {
    .step_start = summary_step_start,
    .task_start = summary_task_start,
    .tasks_ended = summary_tasks_ended,
};
