/* Gives a step control of its cores' frequency, and its energy, where plugstack.conf allows it. */
#include <string.h>

#include "common/util/parse.h"
#include "node/ipc/power_client.h"
#include "spank/feature.h"
#include "spank/power/service.h"

static bool dvfs_allowed, energy_allowed, energy_was_set;
static const char *sysfs = "/sys";
static struct service *service;

static enum setting_result power_configure(const char *key, const char *value, struct errmsg *err)
{
    int status = 0;
    if (strcmp(key, "dvfs") == 0) {
        status = parse_bool(value, &dvfs_allowed, err);
    } else if (strcmp(key, "energy") == 0) {
        status = parse_bool(value, &energy_allowed, err);
        energy_was_set = true;
    } else if (strcmp(key, "power_sysfs") == 0) {
        if (value[0] != '/')
            return error_set(err, "'%s' is not an absolute path", value);
        sysfs = value;
    } else {
        return SETTING_NOT_MINE;
    }
    return status < 0 ? SETTING_BAD : SETTING_TAKEN;
}

static void complain(const char *text)
{
    slurm_error("weft: %s", text);
}

/* Also where dvfs is not allowed: it may have been when the limits were lowered. */
static void recover(void)
{
    struct errmsg err;
    struct cpufreq_paths paths = {sysfs, plugin_state_dir(NULL)};
    int restored = paths.state_dir ? cpufreq_recover(&paths, &err) : 0;
    if (restored < 0)
        complain(err.text);
    else if (restored > 0)
        slurm_info("weft: restored %d frequency limits that a killed step had left", restored);
}

static void power_step_start(const struct step *step)
{
    static struct errmsg no_state_dir;
    bool energy = energy_was_set ? energy_allowed : dvfs_allowed;
    recover();
    if (!step->options.slack || !(dvfs_allowed || energy))
        return;

    struct service_settings settings = {.paths = {sysfs, plugin_state_dir(&no_state_dir)},
                                        .cpus = step->step_cpus,
                                        .uid = step->uid,
                                        .complain = complain};
    if (hwloc_bitmap_iszero(step->step_cpus))
        settings.dvfs_refusal = settings.energy_refusal =
            "Slurm's cores on this node are not the hardware's, or plugstack.conf has bind=no";
    if (!settings.paths.state_dir)
        settings.dvfs_refusal = no_state_dir.text;
    if (!dvfs_allowed)
        settings.dvfs_refusal = "the administrator has not set dvfs=yes in plugstack.conf";
    if (!energy)
        settings.energy_refusal = "the administrator has set energy=no in plugstack.conf";

    struct errmsg err;
    service = service_start(&settings, &err);
    if (!service)
        complain(err.text);
}

static void power_task_start(const struct step *step, int local_task)
{
    (void)local_task;
    if (service)
        step_setenv(step, POWER_VARIABLE, service_name(service));
}

static void power_step_end(const struct step *step)
{
    (void)step;
    service_stop(service);
    service = NULL;
}

static void power_job_end(uint32_t job_id, uid_t uid)
{
    (void)job_id, (void)uid;
    recover();
}

const struct feature feature_power = {
    .configure = power_configure,
    .daemon_start = recover,
    .step_start = power_step_start,
    .task_start = power_task_start,
    .tasks_ended = power_step_end,
    .step_end = power_step_end,
    .job_end = power_job_end,
};
