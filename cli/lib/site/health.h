/* Whether Weft's parts are running, as far as this host and this user can tell. */
#ifndef WEFT_CLI_LIB_SITE_HEALTH_H
#define WEFT_CLI_LIB_SITE_HEALTH_H

#include <glob.h>

#include "cli/lib/site/plugstack.h"
#include "common/health/health_file.h"

enum health_state {
    HEALTH_UNUSED, /* the site has not enabled the part */
    HEALTH_UNKNOWN,
    HEALTH_GOOD,
    HEALTH_FAILED
};

struct part_health {
    enum health_state state;
    struct errmsg detail;
};

struct module_health {
    struct part_health module, store;
    struct controller_health record; /* valid if the module is good */
};

/* `config` is from scontrol_show_config(). */
struct module_health health_of_module(const char *config);

/* A host has several nodes only where it runs several slurmds. */
#define HEALTH_MAX_AGENTS 256

struct agent_health {
    char node[64];
    struct part_health part;
};

/* Returns the number of this host's nodes that should have an agent. */
size_t health_of_agents(const struct plugstack *stack,
                        struct agent_health agents[HEALTH_MAX_AGENTS]);

/* Finds this host's files for a path of Slurm's in which %n stands for a node. Release `found` with
 * globfree(). */
void node_paths_find(const char *path, glob_t *found);

/* The node that one of those is for. */
void node_of_path(const char *path, const char *found, char *node, size_t size);

#endif
