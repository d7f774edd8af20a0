#include "selector/ctld/failure_file.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/comment/job_state.h"
#include "common/io/file.h"
#include "common/util/parse.h"
#include "model/sched/lane_failures.h"

/* After the header, each line is "UID CONFIRMED NAME". */
#define FILE_HEADER "weft-lane-failures 1"
#define FILE_MAX_BYTES (1 << 20)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct lane_failures failures;

static char *file_path(void)
{
    return xstrdup_printf("%s/weft-lane-failures", slurm_conf.state_save_location);
}

static int parse_line(char *line, struct errmsg *err)
{
    const char *uid_text = strsep(&line, " "), *confirmed_text = strsep(&line, " ");
    long uid;
    bool confirmed;
    if (!line)
        return error_set(err, "it needs a user's number, yes or no, and a job name");
    if (parse_long(uid_text, 0, UINT32_MAX, &uid, err) < 0 ||
        parse_bool(confirmed_text, &confirmed, err) < 0)
        return -1;
    lane_failures_add(&failures, (uint32_t)uid, line);
    if (confirmed)
        lane_failures_ran_as_written(&failures, (uint32_t)uid, line, false);
    return 0;
}

static void parse_file(const char *path, char *text)
{
    if (strcmp(strsep(&text, "\r\n"), FILE_HEADER) != 0) {
        error("weft: failed to read %s: it is damaged, or from a later release of Weft", path);
        return;
    }
    struct errmsg err;
    for (char *line; (line = strsep(&text, "\r\n"));)
        if (*line && parse_line(line, &err) < 0)
            error("weft: skipping a line of %s: %s", path, err.text);
}

void failure_file_load(void)
{
    char *path = file_path();
    struct errmsg err;
    size_t length;
    char *text = file_read(path, FILE_MAX_BYTES, &length, &err);
    pthread_mutex_lock(&mutex);
    failures.list.count = 0;
    if (text)
        parse_file(path, text);
    else if (access(path, F_OK) == 0)
        error("weft: failed to read %s: %s", path, err.text);
    pthread_mutex_unlock(&mutex);
    free(text);
    xfree(path);
}

void failure_file_save(void)
{
    char *path = file_path(), *text = NULL, *end = NULL;
    xstrfmtcatat(text, &end, FILE_HEADER "\n");
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < failures.list.count; i++) {
        const struct lane_failure *failure = &failures.list.items[i];
        xstrfmtcatat(text, &end, "%u %s %s\n", failure->key.uid, failure->confirmed ? "yes" : "no",
                     failure->key.name);
    }
    pthread_mutex_unlock(&mutex);
    struct errmsg err;
    if (file_replace(path, text, strlen(text), &err) < 0)
        error("weft: %s", err.text);
    xfree(text);
    xfree(path);
}

bool failure_file_has(uint32_t uid, const char *name)
{
    pthread_mutex_lock(&mutex);
    bool found = lane_failures_has(&failures, uid, name);
    pthread_mutex_unlock(&mutex);
    return found;
}

bool failure_file_note_end(const job_record_t *job)
{
    /* A job that was cancelled, preempted or lost with its node says nothing. */
    bool failed = IS_JOB_FAILED(job) || IS_JOB_OOM(job) || IS_JOB_TIMEOUT(job) ||
                  (IS_JOB_COMPLETE(job) && (job->exit_code || job->derived_ec));
    struct job_state state;
    if (!failed && !IS_JOB_COMPLETE(job))
        return false;
    bool on_a_lane = job_state_parse(job->admin_comment, &state) && !state.compact;

    pthread_mutex_lock(&mutex);
    bool changed =
        on_a_lane
            ? failed && state.by_default && lane_failures_add(&failures, job->user_id, job->name)
            : lane_failures_ran_as_written(&failures, job->user_id, job->name, failed);
    pthread_mutex_unlock(&mutex);
    if (changed && on_a_lane)
        info("weft: JobId=%u failed on a lane that it had not asked for; its user's jobs of that "
             "name now run as written",
             job->job_id);
    return changed;
}
