/* The administrator's settings for sharing. The plugin reads them from plugstack.conf, and hands
 * them to the agent as its arguments. */
#ifndef WEFT_AGENT_SHARED_SETTINGS_H
#define WEFT_AGENT_SHARED_SETTINGS_H

#include <stdbool.h>

#include "common/comment/sharing_usage.h"
#include "common/util/error.h"

#define AGENT_MAX_SETTINGS 32

/* All zero is the default: no agent. */
struct agent_settings {
    double budget_pct;         /* 0: no shutters */
    double window_ms;          /* 0: as suits the basis */
    enum progress_basis basis; /* PROGRESS_NONE: the best that works */
    double self_reported_cap_pct;
    double discount_cap_pct;
    bool discount_cap_given;
    bool protect;
    double low_watermark_mbs, high_watermark_mbs; /* 0: none */
    const char *resctrl;                          /* NULL: the usual place; empty: not to be used */
};

/* Returns 1, 0 if the key is not one of these, or -1. `value` must outlive the settings. */
int agent_settings_set(struct agent_settings *settings, const char *key, const char *value,
                       struct errmsg *err);

/* The most that an estimate on this basis may take off a price. */
double agent_settings_cap_pct(const struct agent_settings *settings, enum progress_basis basis);

/* Where resctrl is to be looked for; NULL if it must be left alone. */
const char *agent_settings_resctrl(const struct agent_settings *settings);

/* Fills in the basis and the window for this machine. Returns -1, with the reason, if it had to
 * fall back on the heartbeat. */
int agent_settings_settle(struct agent_settings *settings, struct errmsg *err);

#endif
