/* The plugin's side of the node agent: slurmd starts it, and each striped step enrols with it,
 * guards itself against the agent's death, and takes the job's account to the controller. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/shared/launch.h"
#include "agent/shared/recovery.h"
#include "agent/shared/settings.h"
#include "agent/shared/step_registry.h"
#include "common/comment/job_state.h"
#include "common/util/array.h"
#include "common/util/clock.h"
#include "common/util/thread.h"
#include "node/ipc/heartbeat.h"
#include "node/proc/pause.h"
#include "spank/controller.h"
#include "spank/feature.h"

#define GUARD_GAP_MS 500
/* For the agent to lift its limits from a step's CPUs, before the step saves them as the node's. */
#define HANDOVER_NS (250 * MS_NS)
/* The controller takes no word once a job is cancelled or out of time, so it gets one regularly. */
#define FIRST_POST_GAP_MS 4000
#define LONGEST_POST_GAP_MS 300000
/* So many of a step's nodes speak to the controller, however wide it is. */
#define MOST_POSTING_NODES 8

static struct agent_settings settings;
static char *setting_words[AGENT_MAX_SETTINGS + 1];
static int lifeline = -1;

static struct {
    bool enrolled;
    struct step_registry registry;
    struct mapped_record held;
    struct heartbeat_page *heartbeat;
    int ended_fd; /* readable once the step has ended */
    pthread_t threads[2];
    size_t thread_count;
    bool posts;
    double posted_s;
    struct errmsg no_promise; /* why --protect has no effect; else empty */
} here;

static bool agent_is_wanted(void)
{
    return settings.budget_pct > 0 || settings.protect;
}

static enum setting_result configure(const char *key, const char *value, struct errmsg *err)
{
    int status = agent_settings_set(&settings, key, value, err);
    if (status <= 0)
        return status < 0 ? SETTING_BAD : SETTING_NOT_MINE;
    size_t count = 0;
    while (setting_words[count])
        count++;
    char *word;
    if (count == AGENT_MAX_SETTINGS || asprintf(&word, "%s=%s", key, value) < 0)
        return error_set(err, "there is no room for another setting");
    setting_words[count] = word;
    return SETTING_TAKEN;
}

static void daemon_start(void)
{
    if (!agent_is_wanted() || lifeline >= 0)
        return;
    struct errmsg err;
    const char *state_dir = plugin_state_dir(&err);
    if (state_dir)
        lifeline = agent_launch(plugin_library_dir(), state_dir, setting_words, &err);
    if (lifeline < 0)
        slurm_error("weft: sharing is neither measured nor controlled: %s", err.text);
}

static void daemon_stop(void)
{
    if (lifeline >= 0)
        close(lifeline);
    lifeline = -1;
}

/* Every change of slurmstepd's identity interrupts all its threads, whatever signals they block. */
static bool step_lasts(int timeout_ms)
{
    int64_t deadline_ns = clock_monotonic_ns() + timeout_ms * MS_NS;
    for (int64_t left_ns; (left_ns = deadline_ns - clock_monotonic_ns()) > 0;) {
        struct timespec left = timespec_of(left_ns);
        if (ppoll(&(struct pollfd){here.ended_fd, POLLIN, 0}, 1, &left, NULL) > 0)
            return false;
    }
    return true;
}

static void end_overdue_pause(struct step_record *record)
{
    int64_t lease_ns = record->lease_ns;
    if (lease_ns == 0 || clock_monotonic_ns() < lease_ns)
        return;
    struct errmsg err;
    if (pause_recover(record->stepd_pid, record->uid, &err) < 0) {
        slurm_error("weft: cannot release a paused step: %s", err.text);
        return;
    }
    atomic_compare_exchange_strong(&record->lease_ns, &lease_ns, 0);
    slurm_info("weft: the agent left this step paused; released it");
}

static void recover_controls(void)
{
    struct errmsg err;
    const char *state_dir = plugin_state_dir(&err);
    if (!state_dir || agent_recover(&settings, state_dir, &err) < 0)
        slurm_error("weft: cannot put back what the agent left: %s", err.text);
}

static void *guard(void *unused)
{
    for (bool had_agent = true; step_lasts(GUARD_GAP_MS);) {
        /* slurmstepd takes on the user's identity now and then, and can mend nothing meanwhile. */
        if (geteuid() != getuid())
            continue;
        end_overdue_pause(here.held.record);
        bool has_agent = !settings.protect || step_registry_has_agent(&here.registry);
        if (had_agent && !has_agent)
            recover_controls();
        had_agent = has_agent;
    }
    return unused;
}

static void post_account(void)
{
    uint32_t job_id = here.held.record->job_id;
    struct sharing_usage usage;
    struct errmsg err;
    int status = step_registry_read_usage(&here.registry, job_id, &usage, &err);
    if (status > 0 && usage.shared_s > here.posted_s) {
        char word[SHARING_USAGE_MAX_BYTES];
        sharing_usage_format(&usage, word);
        status = controller_post(job_id, word, &err);
        if (status == 0)
            here.posted_s = usage.shared_s;
    }
    if (status < 0)
        slurm_info("weft: the latest cost of sharing is not recorded: %s", err.text);
}

static void *post_regularly(void *unused)
{
    for (int gap_ms = FIRST_POST_GAP_MS; step_lasts(gap_ms);
         gap_ms = MIN(gap_ms + gap_ms / 4, LONGEST_POST_GAP_MS))
        post_account();
    return unused;
}

static int start_thread(const char *name, void *(*run)(void *), struct errmsg *err)
{
    int cause = thread_start(&here.threads[here.thread_count], name, run, NULL);
    if (cause != 0)
        return error_set(err, "cannot start a thread: %s", strerror(cause));
    here.thread_count++;
    return 0;
}

/* A step's --protect is only the job's wish. What counts is what the controller granted. */
static void fetch_promise(const struct step *step, struct step_record *record)
{
    struct job_state job_state = job_state_blank();
    if (!settings.protect)
        error_format(&here.no_promise, "this node does not have protect=yes in plugstack.conf");
    else if (controller_job_state(step->job_id, &job_state, &here.no_promise) >= 0 &&
             job_state.protect_permille == 0)
        error_format(&here.no_promise, "the controller did not grant it at submission");
    record->promise_pct = (double)job_state.protect_permille / 10;
    record->partner_min_share = (double)job_state.min_share_pct / 100;
}

static void describe_step(const struct step *step, struct step_record *record)
{
    char *cores = NULL;
    spank_get_item(step->spank, S_JOB_ALLOC_CORES, &cores);
    record->job_id = step->job_id;
    record->step_id = step->step_id;
    record->uid = step->uid;
    record->stepd_pid = getpid();
    record->first_core = cores ? (int)strtol(cores, NULL, 10) : 0;
    record->isolated = step->options.isolate;
    record->sets_frequency =
        (step->options.slack & SLACK_DVFS) || step_getenv(step, "SLURM_CPU_FREQ_REQ");
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (hwloc_bitmap_isset(step->job_cpus, (unsigned)cpu))
            CPU_SET_S(cpu, sizeof record->cpus, record->cpus);
}

static int enrol(const struct step *step, struct step_record *record, struct errmsg *err)
{
    const char *state_dir = plugin_state_dir(err);
    if (!state_dir || step_registry_open(&here.registry, state_dir, err) < 0)
        return -1;
    here.enrolled = true;
    here.held.fd = -1;
    if ((here.ended_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_set(err, "cannot make an eventfd: %s", strerror(errno));
    here.heartbeat = heartbeat_create(step->job_id, step->uid, &record->heartbeat_id, err);
    /* No task exists yet, so none can be paused before its guard is up. */
    if (!here.heartbeat || step_record_file(&here.registry, record, &here.held, err) < 0 ||
        start_thread("weft-guard", guard, err) < 0)
        return -1;
    here.posts = step->node_index % (1 + (step->node_count - 1) / MOST_POSTING_NODES) == 0;
    return here.posts ? start_thread("weft-account", post_regularly, err) : 0;
}

static void leave(const struct step *step)
{
    (void)step;
    if (!here.enrolled)
        return;
    if (here.held.record)
        step_record_withdraw(&here.registry, &here.held);
    eventfd_write(here.ended_fd, 1);
    while (here.thread_count > 0)
        pthread_join(here.threads[--here.thread_count], NULL);
    if (here.held.record && here.posts)
        post_account();
    close(here.ended_fd);
    heartbeat_detach(here.heartbeat);
    step_record_close(&here.held);
    step_registry_close(&here.registry);
    here.enrolled = false;
}

/* A job that is credited for its pauses cannot keep one of its steps out of them. */
static bool shares_node(const struct step *step)
{
    if (step->options.stripe)
        return true;
    const char *state_dir = agent_is_wanted() ? plugin_state_dir(NULL) : NULL;
    return state_dir && step_registry_knows_job(state_dir, step->job_id);
}

static void step_start(const struct step *step)
{
    struct step_record record = {0};
    struct errmsg err;
    if (!shares_node(step))
        return;
    if (step->options.protect_pct > 0)
        fetch_promise(step, &record);
    if (!agent_is_wanted())
        return;
    agent_settings_settle(&settings, NULL);
    describe_step(step, &record);
    if (enrol(step, &record, &err) < 0) {
        slurm_error("weft: the cost of sharing is not measured: %s", err.text);
        if (record.promise_pct > 0)
            here.no_promise = err;
        leave(step);
    } else if (record.promise_pct > 0 && !step_registry_has_agent(&here.registry)) {
        error_format(&here.no_promise, "this node's agent is not running; restart slurmd");
    } else if (record.sets_frequency && settings.protect) {
        clock_sleep_until(clock_monotonic_ns() + HANDOVER_NS);
    }
}

static void task_start(const struct step *step, int local_task)
{
    (void)local_task;
    if (here.no_promise.text[0])
        step_tell(step, "--protect has no effect: %s", here.no_promise.text);
    if (!here.enrolled)
        return;
    char id[16];
    snprintf(id, sizeof id, "%d", here.held.record->heartbeat_id);
    step_setenv(step, HEARTBEAT_VARIABLE, id);
    bool promised = here.held.record->promise_pct > 0;
    if (settings.basis != PROGRESS_HEARTBEAT || step->options.slack ||
        !(promised || settings.budget_pct > 0))
        return;
    if (!step_preload(step)) {
        if (promised)
            step_tell(step, "--protect has no effect: on this node it needs the interposer");
    } else if (!step_getenv(step, "WEFT_REPORT")) {
        step_setenv(step, "WEFT_REPORT", "off"); /* nobody asked for one */
    }
}

static void job_end(uint32_t job_id, uid_t uid)
{
    (void)uid;
    struct step_registry registry;
    const char *state_dir = agent_is_wanted() ? plugin_state_dir(NULL) : NULL;
    if (state_dir && step_registry_open(&registry, state_dir, NULL) == 0) {
        step_registry_remove_usage(&registry, job_id);
        if (!step_registry_has_agent(&registry))
            recover_controls();
        step_registry_close(&registry);
    }
}

const struct feature feature_sharing = {
    .configure = configure,
    .daemon_start = daemon_start,
    .daemon_stop = daemon_stop,
    .step_start = step_start,
    .task_start = task_start,
    .tasks_ended = leave,
    .step_end = leave,
    .job_end = job_end,
};
