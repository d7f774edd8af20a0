/* Restores the frequency limits and removes the resctrl groups that a dead agent left behind. */
#ifndef WEFT_AGENT_SHARED_RECOVERY_H
#define WEFT_AGENT_SHARED_RECOVERY_H

#include "node/config/node_config.h"
#include "node/power/cpufreq.h"
#include "node/power/resctrl.h"

/* Skips whatever a live process has locked, so it is safe at any time. A node that is off may have
 * lost its `protect` too; the power feature then restores the frequency limits. */
static inline int agent_recover(const struct node_config *config, const char *state_dir,
                                struct errmsg *err)
{
    if (!config->protect && !config->off)
        return 0;
    int status = config->protect
                     ? cpufreq_recover(&(struct cpufreq_paths){config->power_sysfs, state_dir}, err)
                     : 0;
    return (config->resctrl && resctrl_recover(config->resctrl, err) < 0) || status < 0 ? -1 : 0;
}

#endif
