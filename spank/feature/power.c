/* Runs the power service for a step, if plugstack.conf allows dvfs or energy readings. */
#include "common/job/options.h"
#include "node/ipc/power_client.h"
#include "node/power/node_calibration.h"
#include "spank/core/config.h"
#include "spank/feature/feature.h"
#include "spank/power/power_service.h"

static struct power_service *service;

static void log_error(const char *text)
{
    slurm_error("weft: %s", text);
}

/* Runs even with dvfs=no, which may have been yes when the limits were lowered. */
static void recover(void)
{
    struct errmsg err;
    struct cpufreq_paths paths = {plugin_config()->power_sysfs, plugin_state_dir(NULL)};
    int restored = paths.state_dir ? cpufreq_recover(&paths, &err) : 0;
    if (restored < 0)
        log_error(err.text);
    else if (restored > 0)
        slurm_info("weft: restored %d frequency limits that a killed step had left", restored);
}

static void power_step_start(const struct step *step)
{
    static struct errmsg state_dir_error;
    const struct node_config *config = plugin_config();
    recover();
    if (!step->options.slack || !(config->dvfs || node_config_energy(config)))
        return;

    struct power_service_settings settings = {
        .paths = {config->power_sysfs, plugin_state_dir(&state_dir_error)},
        .cpus = step->step_cpus,
        .uid = step->uid,
        .log_error = log_error};
    if (hwloc_bitmap_iszero(step->step_cpus))
        settings.dvfs_refusal = settings.energy_refusal =
            "Slurm's cores on this node do not match the hardware, or plugstack.conf has bind=no";
    if (!settings.paths.state_dir)
        settings.dvfs_refusal = state_dir_error.text;
    if (!config->dvfs)
        settings.dvfs_refusal = "the administrator has not set dvfs=yes in plugstack.conf";
    if (!node_config_energy(config))
        settings.energy_refusal = "the administrator has set energy=no in plugstack.conf";
    settings.calibration.latency_ns = config->dvfs_latency_us
                                          ? (uint32_t)(config->dvfs_latency_us * 1000)
                                          : FREQUENCY_ASSUMED_LATENCY_NS;
    if (!settings.dvfs_refusal && !config->dvfs_latency_us && step->options.slack & SLACK_DVFS) {
        settings.calibration = node_calibration_get(&settings.paths, step->step_cpus);
        settings.dvfs_refusal = calibration_refusal(&settings.calibration);
    }

    struct errmsg err;
    service = power_service_start(&settings, &err);
    if (!service)
        log_error(err.text);
}

static void power_task_start(const struct step *step, int local_task)
{
    (void)step, (void)local_task;
    if (service)
        step_setenv(POWER_VARIABLE, power_service_name(service));
}

static void power_step_end(const struct step *step)
{
    (void)step;
    power_service_stop(service);
    service = NULL;
}

static void power_job_end(uint32_t job_id)
{
    (void)job_id;
    recover();
}

const struct feature feature_power = {
    .daemon_start = recover,
    .step_start = power_step_start,
    .task_start = power_task_start,
    .tasks_ended = power_step_end,
    .step_end = power_step_end,
    .job_end = power_job_end,
};
