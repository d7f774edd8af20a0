#include "node/config/node_config.h"

#include <stdio.h>
#include <string.h>

#include "common/job/options.h"
#include "common/util/array.h"
#include "common/util/parse.h"
#include "common/util/setting.h"
#include "node/proc/sampler.h"

#define DEFAULT_SHUTTER_BUDGET_PCT 1
#define DEFAULT_RESCTRL "/sys/fs/resctrl"
#define MAX_WATERMARK_MBS 1e8

static int parse_optional_bool(const char *text, void *member, struct errmsg *err)
{
    struct optional_bool *flag = member;
    flag->given = true; /* an invalid value must not fall back on a default of yes */
    return parse_bool(text, &flag->value, err);
}

static int parse_shutter(const char *text, void *member, struct errmsg *err)
{
    bool on;
    if (parse_bool(text, &on, NULL) < 0)
        return parse_double(text, SHUTTER_MIN_BUDGET_PCT, SHUTTER_MAX_BUDGET_PCT, member, err);
    *(double *)member = on ? DEFAULT_SHUTTER_BUDGET_PCT : 0;
    return 0;
}

static int parse_watermarks(const char *text, void *member, struct errmsg *err)
{
    const char *colon = strchr(text, ':');
    char low[32];
    if (!colon || (size_t)(colon - text) >= sizeof low)
        return error_set(err, "'%.64s' is not LOW:HIGH, in MB/s", text);
    snprintf(low, sizeof low, "%.*s", (int)(colon - text), text);
    struct watermarks marks;
    if (parse_double(low, 1, MAX_WATERMARK_MBS, &marks.low_mbs, err) < 0 ||
        parse_double(colon + 1, marks.low_mbs, MAX_WATERMARK_MBS, &marks.high_mbs, err) < 0)
        return -1;
    *(struct watermarks *)member = marks;
    return 0;
}

static int parse_resctrl(const char *text, void *member, struct errmsg *err)
{
    const char **path = member;
    bool on;
    if (text[0] == '/')
        *path = text;
    else if (parse_bool(text, &on, NULL) == 0)
        *path = on ? DEFAULT_RESCTRL : NULL;
    else
        return error_set(err, "'%.64s' is not yes, no or an absolute path", text);
    return 0;
}

static int parse_slack(const char *text, void *member, struct errmsg *err)
{
    unsigned modes;
    if (slack_modes_parse(text, &modes, err) < 0)
        return -1;
    *(const char **)member = modes ? text : NULL;
    return 0;
}

static int parse_controls(const char *text, void *member, struct errmsg *err)
{
    unsigned controls = 1U << CONTROL_PAUSE;
    for (const char *word = text, *end = word; *end || end == text; word = end + 1) {
        end = strchrnul(word, ',');
        int control = 0;
        while (control < CONTROL_COUNT &&
               (strlen(control_names[control]) != (size_t)(end - word) ||
                strncasecmp(word, control_names[control], (size_t)(end - word)) != 0))
            control++;
        if (control == CONTROL_COUNT)
            return error_set(err, "'%.64s' is not a list of pause, frequency, cache and bandwidth",
                             text);
        controls |= 1U << control;
    }
    *(unsigned *)member = controls;
    return 0;
}

static const char *const progress_names[] = {"auto", "cpu-time", "heartbeat", NULL};

#define MEMBER(name) .offset = offsetof(struct node_config, name)

static const struct setting table[] = {
    {"off", SETTING_BOOL, MEMBER(off)},
    {"state_dir", SETTING_PATH, MEMBER(state_dir)},
    {"bind", SETTING_BOOL, MEMBER(bind)},
    {"slack", SETTING_CUSTOM, MEMBER(slack), .parse = parse_slack},
    {"vouch", SETTING_BOOL, MEMBER(vouch)},
    {"post_interval", SETTING_NUMBER, MEMBER(post_interval_s), .min = 1, .max = 86400},
    {"dvfs", SETTING_BOOL, MEMBER(dvfs)},
    {"dvfs_latency_us", SETTING_NUMBER, MEMBER(dvfs_latency_us), .min = 1, .max = 20000},
    {"energy", SETTING_CUSTOM, MEMBER(energy), .parse = parse_optional_bool},
    {"power_sysfs", SETTING_PATH, MEMBER(power_sysfs)},
    {"shutter", SETTING_CUSTOM, MEMBER(shutter_budget_pct), .parse = parse_shutter},
    {"shutter_window_ms", SETTING_NUMBER, MEMBER(shutter_window_ms), .min = 1, .max = 200},
    {"pause_default_jobs", SETTING_BOOL, MEMBER(pause_default_jobs)},
    {"progress", SETTING_CHOICE, MEMBER(progress), .choices = progress_names},
    {"max_discount", SETTING_NUMBER, MEMBER(max_discount_pct), .max = 100},
    {"self_reported_discount", SETTING_NUMBER, MEMBER(self_reported_discount_pct), .max = 100},
    {"protect", SETTING_BOOL, MEMBER(protect)},
    {"protect_controls", SETTING_CUSTOM, MEMBER(protect_controls), .parse = parse_controls},
    {"protect_tiers", SETTING_BOOL, MEMBER(protect_tiers)},
    {"bandwidth_watermarks", SETTING_CUSTOM, MEMBER(watermarks), .parse = parse_watermarks},
    {"resctrl", SETTING_CUSTOM, MEMBER(resctrl), .parse = parse_resctrl},
    {0},
};

struct node_config node_config_defaults(void)
{
    return (struct node_config){.state_dir = "/run/weft",
                                .bind = true,
                                .post_interval_s = 300,
                                .power_sysfs = "/sys",
                                .max_discount_pct = 50,
                                .protect_tiers = true,
                                .protect_controls = (1U << CONTROL_COUNT) - 1,
                                .resctrl = DEFAULT_RESCTRL};
}

int node_config_apply(struct node_config *config, const char *word, struct errmsg *err)
{
    return settings_apply(table, config, word, err);
}

bool node_config_has_agent(const struct node_config *config)
{
    return config->shutter_budget_pct > 0 || config->protect;
}

bool node_config_energy(const struct node_config *config)
{
    return config->energy.given ? config->energy.value : config->dvfs;
}

double node_config_discount_cap_pct(const struct node_config *config, enum progress_basis basis)
{
    return basis == PROGRESS_HEARTBEAT
               ? MIN(config->max_discount_pct, config->self_reported_discount_pct)
               : config->max_discount_pct;
}

int node_config_probe_basis(const struct node_config *config, enum progress_basis *basis,
                            struct errmsg *err)
{
    bool cpu_time = config->progress == PROGRESS_SETTING_CPU_TIME;
    *basis = PROGRESS_HEARTBEAT;
    if (config->progress == PROGRESS_SETTING_HEARTBEAT)
        return 0;
    if (sampler_probe(cpu_time ? SAMPLER_CPU_TIME : SAMPLER_INSTRUCTIONS, err) < 0)
        return -1;
    *basis = cpu_time ? PROGRESS_CPU_TIME : PROGRESS_INSTRUCTIONS;
    return 0;
}
