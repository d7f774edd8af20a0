#include "spank/feature/qos_grant.h"

#include <slurm/spank.h>
#include <string.h>

#include "common/util/thread.h"
#include "spank/core/admin_comment.h"
#include "spank/core/job_file.h"

#define ANSWER_WAIT_S 2
#define RETRY_NS (30 * SECOND_NS)

/* The thread may outlive the step's hooks. */
static struct {
    pthread_mutex_t lock;
    uint32_t job_id;
    int file_fd;
    bool answered;
    struct job_state granted;
    struct step_record *record;
} current = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The agent goes by the target, so that comes last. */
static void write_record(void)
{
    if (!current.answered || !current.record)
        return;
    current.record->partner_min_share = (double)current.granted.min_share_pct / 100;
    atomic_thread_fence(memory_order_release);
    current.record->qos_target_pct = (double)current.granted.protect_permille / 10;
}

static void *ask_controller(void *unused)
{
    struct job_state granted = job_state_blank();
    struct errmsg err;
    while (admin_comment_read_state(current.job_id, &granted, &err) < 0) {
        slurm_info("weft: --protect is not in force yet: %s", err.text);
        clock_sleep_until(clock_monotonic_ns() + RETRY_NS);
    }
    struct job_file file;
    job_file_begin(current.file_fd, &file);
    job_state_format(&granted, file.state);
    job_file_end(current.file_fd, &file);

    pthread_mutex_lock(&current.lock);
    current.granted = granted;
    current.answered = true;
    write_record();
    pthread_mutex_unlock(&current.lock);
    return unused;
}

int qos_grant_request(uint32_t job_id, struct errmsg *err)
{
    current.job_id = job_id;
    if ((current.file_fd = job_file_open(job_id, true, err)) < 0)
        return -1;
    struct job_file file;
    job_file_begin(current.file_fd, &file);
    job_file_end(current.file_fd, &file);
    current.answered = job_state_parse(file.state, &current.granted);
    if (!current.answered) {
        pthread_t thread;
        int cause = thread_start(&thread, "weft-grant", ask_controller, NULL);
        if (cause != 0)
            return error_set(err, "failed to start a thread: %s", strerror(cause));
        if (!thread_join_within(thread, ANSWER_WAIT_S))
            return 0;
    }
    return current.granted.protect_permille
               ? 0
               : error_set(err, "the controller did not grant it at submission");
}

void qos_grant_apply(struct step_record *record)
{
    pthread_mutex_lock(&current.lock);
    current.record = record;
    write_record();
    pthread_mutex_unlock(&current.lock);
}
