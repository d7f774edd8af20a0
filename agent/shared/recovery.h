/* Puts back the frequencies and resctrl groups that a dead agent left. */
#ifndef WEFT_AGENT_SHARED_RECOVERY_H
#define WEFT_AGENT_SHARED_RECOVERY_H

#include "agent/shared/settings.h"
#include "node/power/cpufreq.h"
#include "node/power/resctrl.h"

/* Leaves alone what a living process holds, so it is safe at any time. */
static inline int agent_recover(const struct agent_settings *settings, const char *state_dir,
                                struct errmsg *err)
{
    if (!settings->protect)
        return 0;
    const char *resctrl = agent_settings_resctrl(settings);
    int status = cpufreq_recover(&(struct cpufreq_paths){"/sys", state_dir}, err);
    return (resctrl && resctrl_recover(resctrl, err) < 0) || status < 0 ? -1 : 0;
}

#endif
