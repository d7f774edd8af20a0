/* The plugin's side of the node agent. slurmd starts the agent. Each striped step registers with
 * it, and cleans up if it dies. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/shared/launch.h"
#include "agent/shared/recovery.h"
#include "agent/shared/step_registry.h"
#include "common/util/clock.h"
#include "common/util/thread.h"
#include "node/ipc/heartbeat.h"
#include "node/proc/pause.h"
#include "spank/core/config.h"
#include "spank/feature/feature.h"
#include "spank/feature/qos_grant.h"

#define WATCHDOG_INTERVAL_NS (500 * MS_NS)
/* Time for the agent to lift its frequency limits, before the step saves them as the originals. */
#define HANDOVER_NS (250 * MS_NS)

/* In slurmd. The agent exits when this is closed. */
static int agent_pipe = -1;

/* In slurmstepd. */
static struct {
    bool registered;
    enum progress_basis basis;
    struct step_registry registry;
    struct mapped_record mapped;
    struct heartbeat_page *heartbeat;
    int ended_fd; /* readable once the step has ended */
    pthread_t watchdog;
    bool has_watchdog;
    bool is_protected;           /* or may yet prove to be */
    struct errmsg protect_error; /* why --protect has no effect; else empty */
} current;

static bool agent_is_enabled(void)
{
    return node_config_has_agent(plugin_config());
}

static void recover_controls(void)
{
    struct errmsg err;
    const char *state_dir = plugin_state_dir(&err);
    if (!state_dir || agent_recover(plugin_config(), state_dir, &err) < 0)
        slurm_error("weft: failed to restore the agent's frequency limits and resctrl groups: %s",
                    err.text);
}

static void daemon_start(void)
{
    if (plugin_config()->off) {
        recover_controls();
        return;
    }
    if (!agent_is_enabled() || agent_pipe >= 0)
        return;
    struct errmsg err;
    const char *state_dir = plugin_state_dir(&err);
    if (state_dir)
        agent_pipe = agent_launch(plugin_library_dir(), state_dir, plugin_arguments(), &err);
    if (agent_pipe < 0)
        slurm_error("weft: shutters and protection disabled: failed to start the agent: %s",
                    err.text);
}

static void daemon_stop(void)
{
    if (agent_pipe >= 0)
        close(agent_pipe);
    agent_pipe = -1;
}

static void end_overdue_pause(struct step_record *record)
{
    int64_t lease_ns = record->lease_ns;
    if (lease_ns == 0 || clock_monotonic_ns() < lease_ns)
        return;
    struct errmsg err;
    if (pause_recover(record->stepd_pid, record->uid, &err) < 0) {
        slurm_error("weft: failed to resume a paused step: %s", err.text);
        return;
    }
    atomic_compare_exchange_strong(&record->lease_ns, &lease_ns, 0);
    slurm_info("weft: resumed this step, which the agent had left paused");
}

static void *run_watchdog(void *unused)
{
    for (bool had_agent = true;
         thread_wait_until(current.ended_fd, clock_monotonic_ns() + WATCHDOG_INTERVAL_NS);) {
        /* slurmstepd sometimes switches to the user's id, and lacks the privilege meanwhile. */
        if (geteuid() != getuid())
            continue;
        end_overdue_pause(current.mapped.record);
        bool has_agent = !plugin_config()->protect || step_registry_has_agent(&current.registry);
        if (had_agent && !has_agent)
            recover_controls();
        had_agent = has_agent;
    }
    return unused;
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
        (step->options.slack & SLACK_DVFS) || step_getenv("SLURM_CPU_FREQ_REQ");
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (hwloc_bitmap_isset(step->job_cpus, (unsigned)cpu))
            CPU_SET_S(cpu, sizeof record->cpus, record->cpus);
}

static int register_step(const struct step *step, struct step_record *record, struct errmsg *err)
{
    /* The agent must see a target that is known already from the start. */
    qos_grant_apply(record);
    qos_grant_apply(NULL);
    const char *state_dir = plugin_state_dir(err);
    if (!state_dir || step_registry_open(&current.registry, state_dir, err) < 0)
        return -1;
    current.registered = true;
    current.mapped.fd = -1;
    if ((current.ended_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_set(err, "failed to create an eventfd: %s", strerror(errno));
    current.heartbeat = heartbeat_create(step->job_id, step->uid, &record->heartbeat_id, err);
    /* No task exists yet, so none can be paused before the watchdog runs. */
    if (!current.heartbeat ||
        step_record_create(&current.registry, record, &current.mapped, err) < 0)
        return -1;
    int cause = thread_start(&current.watchdog, "weft-watchdog", run_watchdog, NULL);
    if (cause != 0)
        return error_set(err, "failed to start a thread: %s", strerror(cause));
    current.has_watchdog = true;
    qos_grant_apply(current.mapped.record);
    return 0;
}

static void unregister_step(const struct step *step)
{
    (void)step;
    if (!current.registered)
        return;
    if (current.mapped.record)
        step_record_remove(&current.registry, &current.mapped);
    eventfd_write(current.ended_fd, 1);
    if (current.has_watchdog)
        pthread_join(current.watchdog, NULL);
    qos_grant_apply(NULL);
    close(current.ended_fd);
    heartbeat_detach(current.heartbeat);
    step_record_close(&current.mapped);
    step_registry_close(&current.registry);
    current.registered = false;
}

/* A job that asked for nothing stays unknown to the agent, unless the site has said otherwise. */
static bool is_exempt(void)
{
    const char *automatic = step_getenv(AUTO_VARIABLE);
    return automatic && strcmp(automatic, AUTO_BY_DEFAULT) == 0 &&
           !plugin_config()->pause_default_jobs;
}

/* A job is credited for its pauses, so all its steps are paused, even unstriped ones. */
static bool shares_node(const struct step *step)
{
    if (step->options.stripe && !is_exempt())
        return true;
    const char *state_dir = agent_is_enabled() ? plugin_state_dir(NULL) : NULL;
    return state_dir && step_registry_has_job(state_dir, step->job_id);
}

static void step_start(const struct step *step)
{
    struct step_record record = {0};
    struct errmsg err;
    if (!shares_node(step))
        return;
    if (step->options.protect_pct > 0 && !plugin_config()->protect)
        error_format(&current.protect_error, "requires protect=yes in this node's plugstack.conf");
    else if (step->options.protect_pct > 0)
        current.is_protected = qos_grant_request(step->job_id, &current.protect_error) == 0;
    if (!agent_is_enabled())
        return;
    node_config_probe_basis(plugin_config(), &current.basis, NULL);
    describe_step(step, &record);
    if (register_step(step, &record, &err) < 0) {
        slurm_error("weft: this step is not monitored by the agent: %s", err.text);
        if (current.is_protected)
            current.protect_error = err;
        unregister_step(step);
    } else if (current.is_protected && !step_registry_has_agent(&current.registry)) {
        error_format(&current.protect_error, "this node's agent is not running; restart slurmd");
    } else if (record.sets_frequency && plugin_config()->protect) {
        clock_sleep_until(clock_monotonic_ns() + HANDOVER_NS);
    }
}

static void task_start(const struct step *step, int local_task)
{
    (void)local_task;
    if (current.protect_error.text[0])
        step_notify("--protect has no effect: %s", current.protect_error.text);
    if (!current.registered)
        return;
    char id[16];
    snprintf(id, sizeof id, "%d", current.mapped.record->heartbeat_id);
    step_setenv(HEARTBEAT_VARIABLE, id);
    if (current.basis != PROGRESS_HEARTBEAT || step->options.slack ||
        !(current.is_protected || plugin_config()->shutter_budget_pct > 0))
        return;
    if (!step_preload()) {
        if (current.is_protected)
            step_notify("--protect has no effect: it requires the interposer on this node");
    } else if (!step_getenv("WEFT_REPORT")) {
        step_setenv("WEFT_REPORT", "off"); /* the user did not ask for a report */
    }
}

static void job_end(uint32_t job_id)
{
    struct step_registry registry;
    const char *state_dir = agent_is_enabled() ? plugin_state_dir(NULL) : NULL;
    if (state_dir && step_registry_open(&registry, state_dir, NULL) == 0) {
        step_registry_remove_usage(&registry, job_id);
        if (!step_registry_has_agent(&registry))
            recover_controls();
        step_registry_close(&registry);
    } else if (plugin_config()->off) {
        recover_controls();
    }
}

const struct feature feature_sharing = {
    .daemon_start = daemon_start,
    .daemon_stop = daemon_stop,
    .step_start = step_start,
    .task_start = task_start,
    .tasks_ended = unregister_step,
    .step_end = unregister_step,
    .job_end = job_end,
};
