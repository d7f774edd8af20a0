/* The settings on Weft's line in plugstack.conf, which weft(5) describes. The SPANK plugin reads
 * them, and passes them to the agent as its arguments. */
#ifndef WEFT_NODE_CONFIG_NODE_CONFIG_H
#define WEFT_NODE_CONFIG_NODE_CONFIG_H

#include <stdbool.h>

#include "common/comment/sharing_usage.h"
#include "common/util/error.h"

#define NODE_CONFIG_MAX_WORDS 64
#define SHUTTER_MIN_BUDGET_PCT 0.05
#define SHUTTER_MAX_BUDGET_PCT 10.0

struct node_config {
    bool off;              /* overrides the rest, which then only says what to restore */
    const char *state_dir; /* may contain %n, for the node's name */
    double post_interval_s;
    const char *slack; /* the modes of a step that does not say --slack; or NULL */
    bool bind;
    bool vouch; /* every node preloads the same library */

    bool dvfs;
    double dvfs_latency_us; /* 0: measure it */
    struct optional_bool {
        bool given, value;
    } energy; /* read it with node_config_energy() */
    const char *power_sysfs;

    bool pause_default_jobs;
    double shutter_budget_pct; /* 0: no shutters */
    double shutter_window_ms;  /* 0: depends on the progress basis */
    enum {
        PROGRESS_SETTING_AUTO,
        PROGRESS_SETTING_CPU_TIME,
        PROGRESS_SETTING_HEARTBEAT
    } progress;
    double max_discount_pct, self_reported_discount_pct;

    bool protect;
    bool protect_tiers;
    unsigned protect_controls; /* a bit for each enum control */
    struct watermarks {
        double low_mbs, high_mbs; /* 0: none */
    } watermarks;
    const char *resctrl; /* its mount point; NULL if its use is disabled */
};

struct node_config node_config_defaults(void);

/* Applies one "key=value" or bare key. `word` must outlive the configuration, which an unknown key
 * or invalid value leaves unchanged, except that an invalid energy= stops following dvfs=. */
int node_config_apply(struct node_config *config, const char *word, struct errmsg *err);

/* Whether the settings require the node agent. */
bool node_config_has_agent(const struct node_config *config);

/* Whether steps may read their energy. */
bool node_config_energy(const struct node_config *config);

/* The largest discount that an estimate on this basis may give. */
double node_config_discount_cap_pct(const struct node_config *config, enum progress_basis basis);

/* Sets the basis that is configured and works on this machine. If sampling is configured but fails,
 * sets PROGRESS_HEARTBEAT and returns -1. */
int node_config_probe_basis(const struct node_config *config, enum progress_basis *basis,
                            struct errmsg *err);

#endif
