#include "agent/shared/settings.h"

#include <stdio.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/parse.h"
#include "model/interference/shutter.h"
#include "node/proc/sampler.h"

#define DEFAULT_BUDGET_PCT 1
#define DEFAULT_DISCOUNT_CAP_PCT 50
#define COUNTER_WINDOW_MS 5
#define HEARTBEAT_WINDOW_MS 20
#define MOST_MBS 1e8

static int set_shutter(struct agent_settings *settings, const char *value, struct errmsg *err)
{
    bool on;
    if (parse_bool(value, &on, NULL) < 0)
        return parse_double(value, SHUTTER_MIN_BUDGET_PCT, SHUTTER_MAX_BUDGET_PCT,
                            &settings->budget_pct, err);
    settings->budget_pct = on ? DEFAULT_BUDGET_PCT : 0;
    return 0;
}

static int set_window(struct agent_settings *settings, const char *value, struct errmsg *err)
{
    return parse_double(value, 1, 200, &settings->window_ms, err);
}

static int set_progress(struct agent_settings *settings, const char *value, struct errmsg *err)
{
    static const char *const names[] = {"auto", "cpu-time", "heartbeat", NULL};
    static const enum progress_basis bases[] = {PROGRESS_NONE, PROGRESS_CPU_TIME,
                                                PROGRESS_HEARTBEAT};
    int choice;
    if (parse_choice(value, names, &choice, err) < 0)
        return -1;
    settings->basis = bases[choice];
    return 0;
}

static int set_discount(struct agent_settings *settings, const char *value, struct errmsg *err)
{
    return parse_double(value, 0, 100, &settings->self_reported_cap_pct, err);
}

static int set_max_discount(struct agent_settings *settings, const char *value, struct errmsg *err)
{
    if (parse_double(value, 0, 100, &settings->discount_cap_pct, err) < 0)
        return -1;
    settings->discount_cap_given = true;
    return 0;
}

static int set_protect(struct agent_settings *settings, const char *value, struct errmsg *err)
{
    return parse_bool(value, &settings->protect, err);
}

static int set_watermarks(struct agent_settings *settings, const char *value, struct errmsg *err)
{
    const char *colon = strchr(value, ':');
    char low[32];
    if (!colon || (size_t)(colon - value) >= sizeof low)
        return error_set(err, "'%.64s' is not LOW:HIGH, in MB/s", value);
    snprintf(low, sizeof low, "%.*s", (int)(colon - value), value);
    double low_mbs;
    if (parse_double(low, 1, MOST_MBS, &low_mbs, err) < 0 ||
        parse_double(colon + 1, low_mbs, MOST_MBS, &settings->high_watermark_mbs, err) < 0)
        return -1;
    settings->low_watermark_mbs = low_mbs;
    return 0;
}

static int set_resctrl(struct agent_settings *settings, const char *value, struct errmsg *err)
{
    bool on;
    if (value[0] == '/')
        settings->resctrl = value;
    else if (parse_bool(value, &on, NULL) == 0)
        settings->resctrl = on ? NULL : "";
    else
        return error_set(err, "'%.64s' is not yes, no or an absolute path", value);
    return 0;
}

static const struct {
    const char *key;
    int (*set)(struct agent_settings *settings, const char *value, struct errmsg *err);
} keys[] = {
    {"shutter", set_shutter},
    {"shutter_window_ms", set_window},
    {"progress", set_progress},
    {"self_reported_discount", set_discount},
    {"max_discount", set_max_discount},
    {"protect", set_protect},
    {"bandwidth_watermarks", set_watermarks},
    {"resctrl", set_resctrl},
};

int agent_settings_set(struct agent_settings *settings, const char *key, const char *value,
                       struct errmsg *err)
{
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (strcmp(key, keys[i].key) == 0)
            return keys[i].set(settings, value, err) < 0 ? -1 : 1;
    return 0;
}

double agent_settings_cap_pct(const struct agent_settings *settings, enum progress_basis basis)
{
    double cap_pct =
        settings->discount_cap_given ? settings->discount_cap_pct : DEFAULT_DISCOUNT_CAP_PCT;
    return basis == PROGRESS_HEARTBEAT ? MIN(cap_pct, settings->self_reported_cap_pct) : cap_pct;
}

const char *agent_settings_resctrl(const struct agent_settings *settings)
{
    if (!settings->resctrl)
        return "/sys/fs/resctrl";
    return *settings->resctrl ? settings->resctrl : NULL;
}

int agent_settings_settle(struct agent_settings *settings, struct errmsg *err)
{
    int status = 0;
    if (settings->basis == PROGRESS_NONE)
        settings->basis = PROGRESS_INSTRUCTIONS;
    if (settings->basis != PROGRESS_HEARTBEAT)
        status = sampler_probe(
            settings->basis == PROGRESS_CPU_TIME ? SAMPLER_CPU_TIME : SAMPLER_INSTRUCTIONS, err);
    if (status < 0)
        settings->basis = PROGRESS_HEARTBEAT;
    if (settings->window_ms == 0)
        settings->window_ms =
            settings->basis == PROGRESS_INSTRUCTIONS ? COUNTER_WINDOW_MS : HEARTBEAT_WINDOW_MS;
    return status;
}
