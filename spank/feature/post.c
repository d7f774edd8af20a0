/* Posts a job's summary and sharing usage to the controller.
 *
 * A post takes slurmctld's write locks and wakes its scheduler. So only the job's first node posts,
 * at most once in post_interval and once when the job ends, however many steps there are. A thread
 * does it, and the step waits for that thread only briefly.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "agent/shared/step_registry.h"
#include "common/util/clock.h"
#include "common/util/thread.h"
#include "spank/core/admin_comment.h"
#include "spank/core/config.h"
#include "spank/core/job_file.h"
#include "spank/core/slurm_api.h"
#include "spank/feature/feature.h"

/* A batch job cannot end without the controller anyway, so its script may wait longer. */
#define STEP_WAIT_S 1
#define SCRIPT_WAIT_S 10

/* The thread may outlive the step's hooks, so nothing here is ever closed. */
static struct {
    uint32_t job_id;
    int file_fd;
    int ended_fd; /* readable once the step has ended */
    bool ends_job;
    bool has_registry;
    struct step_registry registry;
    bool running;
    pthread_t thread;
} current;

static int64_t interval_ns(void)
{
    return (int64_t)(plugin_config()->post_interval_s * (double)SECOND_NS);
}

/* Returns when the next post is due. */
static int64_t post_news(bool job_has_ended)
{
    char usage_word[SHARING_USAGE_MAX_BYTES] = "", words[POST_BYTES];
    struct sharing_usage usage;
    if (current.has_registry &&
        step_registry_read_usage(&current.registry, current.job_id, &usage, NULL) > 0 &&
        usage.shared_s > 0)
        sharing_usage_format(&usage, usage_word);

    struct job_file file;
    job_file_begin(current.file_fd, &file);
    int64_t now_ns = clock_monotonic_ns();
    snprintf(words, sizeof words, "%s %s", file.summary, usage_word);
    bool posts = (job_has_ended || now_ns >= file.post_due_ns) && words[1] &&
                 strcmp(words, file.posted) != 0;
    if (posts)
        file.post_due_ns = now_ns + interval_ns();
    job_file_end(current.file_fd, &file);

    struct errmsg err;
    if (posts && admin_comment_post(current.job_id, words, &err) < 0) {
        slurm_verbose("weft: failed to record the job's measurements: %s", err.text);
    } else if (posts) {
        job_file_begin(current.file_fd, &file);
        memcpy(file.posted, words, sizeof words);
        job_file_end(current.file_fd, &file);
    }
    return file.post_due_ns > now_ns ? file.post_due_ns : now_ns + interval_ns();
}

/* The controller accepts no update once a job is cancelled or timed out, so post regularly. */
static void *run_poster(void *unused)
{
    for (int64_t due_ns = clock_monotonic_ns() + interval_ns();
         thread_wait_until(current.ended_fd, due_ns);)
        due_ns = post_news(false);
    post_news(current.ends_job);
    return unused;
}

static void start_poster(uint32_t job_id, int file_fd, bool ends_job)
{
    const char *state_dir = plugin_state_dir(NULL);
    current.job_id = job_id;
    current.file_fd = file_fd;
    current.ends_job = ends_job;
    current.has_registry = node_config_has_agent(plugin_config()) && state_dir &&
                           step_registry_open(&current.registry, state_dir, NULL) == 0;
    current.ended_fd = eventfd(0, EFD_CLOEXEC);
    current.running =
        current.ended_fd >= 0 && thread_start(&current.thread, "weft-post", run_poster, NULL) == 0;
    if (!current.running)
        slurm_error("weft: this step posts no measurements: failed to start a thread");
}

static void stop_poster(int wait_s)
{
    if (!current.running)
        return;
    current.running = false;
    eventfd_write(current.ended_fd, 1);
    thread_join_within(current.thread, wait_s);
}

/* Each component of a heterogeneous job is a job of its own. */
static bool is_on_first_node(const struct step *step)
{
    const char *nodes = step_getenv("SLURM_HET_SIZE") ? NULL : step_getenv("SLURM_JOB_NODELIST");
    if (step->step_id == SLURM_BATCH_SCRIPT || step->node_index > 0 || !nodes)
        return step->node_index == 0 || step->step_id == SLURM_BATCH_SCRIPT;
    __auto_type list = slurm_hostlist_create(nodes);
    char *first = list ? slurm_hostlist_shift(list) : NULL;
    bool is_first = !first || strcmp(first, plugin_node_name()) == 0;
    free(first);
    if (list)
        slurm_hostlist_destroy(list);
    return is_first;
}

static void step_start(const struct step *step)
{
    bool is_batch = step->step_id == SLURM_BATCH_SCRIPT;
    bool may_have_news = step->options.slack || node_config_has_agent(plugin_config());
    if (!may_have_news || !is_on_first_node(step))
        return;
    struct errmsg err;
    int fd = job_file_open(step->job_id, true, &err);
    if (fd < 0) {
        slurm_error("weft: this step posts no measurements: %s", err.text);
        return;
    }
    if (is_batch) {
        struct job_file file;
        job_file_begin(fd, &file);
        file.post_due_ns = clock_monotonic_ns() + interval_ns();
        job_file_end(fd, &file);
    }
    start_poster(step->job_id, fd,
                 is_batch || step->step_id == SLURM_INTERACTIVE_STEP || step->is_only_step);
}

static void tasks_ended(const struct step *step)
{
    if (step->step_id != SLURM_BATCH_SCRIPT)
        stop_poster(STEP_WAIT_S);
}

/* A script without options may have started steps that have some. */
static void script_ended(uint32_t job_id)
{
    int fd = current.running || plugin_config()->off ? -1 : job_file_open(job_id, false, NULL);
    if (fd >= 0)
        start_poster(job_id, fd, true);
    stop_poster(SCRIPT_WAIT_S);
}

const struct feature feature_post = {
    .step_start = step_start,
    .tasks_ended = tasks_ended,
    .script_ended = script_ended,
    .job_end = job_file_remove,
};
