/* Restores the frequency limits and removes the resctrl groups that a dead agent left behind. */
#ifndef WEFT_AGENT_SHARED_RECOVERY_H
#define WEFT_AGENT_SHARED_RECOVERY_H

#include "node/config/node_config.h"
#include "node/power/cpufreq.h"
#include "node/power/resctrl.h"

/* Skips whatever a live process has locked, so it is safe at any time. */
static inline int agent_recover(const struct node_config *config, const char *state_dir,
                                struct errmsg *err)
{
    if (!config->protect)
        return 0;
    int status = cpufreq_recover(&(struct cpufreq_paths){"/sys", state_dir}, err);
    return (config->resctrl && resctrl_recover(config->resctrl, err) < 0) || status < 0 ? -1 : 0;
}

#endif
