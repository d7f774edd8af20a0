/* weft-agent: the node daemon that measures and throttles the jobs which share a node.
 * This is what all its parts read. It does not change after start-up. */
#ifndef WEFT_AGENT_AGENT_H
#define WEFT_AGENT_AGENT_H

#include "agent/shared/step_registry.h"
#include "node/config/node_config.h"

struct agent {
    struct node_config config;
    enum progress_basis basis;
    const char *state_dir;
    struct step_registry registry;
};

#endif
