#include "node/topo/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <numa.h>
#include <numaif.h>

#ifndef MPOL_PREFERRED_MANY
#define MPOL_PREFERRED_MANY 5
#endif
/* MPOL_F_STATIC_NODES and MPOL_F_NUMA_BALANCING, which the kernel returns as part of the mode.
 * Under the third flag, MPOL_F_RELATIVE_NODES, the mask does not name nodes. */
#define PLAIN_MODE_FLAGS (1 << 15 | 1 << 13)

bool memory_policy_available(void)
{
    return numa_available() == 0 && get_mempolicy(NULL, NULL, 0, NULL, 0) == 0;
}

/* numa_set_preferred() and similar functions print or exit on failure, so use the system calls. */
static long apply(enum memory_mode mode, const struct bitmask *nodes)
{
    unsigned long bits = nodes->size + 1;
    if (mode == POLICY_STRICT)
        return set_mempolicy(MPOL_BIND, nodes->maskp, bits);
    unsigned count = mode == POLICY_PREFER ? numa_bitmask_weight(nodes) : 0;
    if (count == 1 && set_mempolicy(MPOL_PREFERRED, nodes->maskp, bits) == 0)
        return 0;
    /* Linux before 5.15 cannot prefer several nodes. */
    if (count > 1 && set_mempolicy(MPOL_PREFERRED_MANY, nodes->maskp, bits) == 0)
        return 0;
    return set_mempolicy(MPOL_LOCAL, NULL, 0);
}

int memory_policy_set(const struct memory_policy *policy, struct errmsg *err)
{
    if (policy->mode == POLICY_DEFAULT || policy->mode == POLICY_OTHER)
        return 0;
    struct bitmask *nodes = numa_bitmask_alloc(MAX_MEMORY_NODES);
    for (unsigned node = 0; node < MAX_MEMORY_NODES; node++)
        if (policy->nodes[node])
            numa_bitmask_setbit(nodes, node);
    int status = 0;
    if (apply(policy->mode, nodes) < 0)
        status = error_set(err, "cannot set the memory policy: %s", strerror(errno));
    numa_bitmask_free(nodes);
    return status;
}

static enum memory_mode translate(int mode, bool has_nodes)
{
    switch (mode & ~PLAIN_MODE_FLAGS) {
    case MPOL_DEFAULT:
        return POLICY_DEFAULT;
    case MPOL_LOCAL:
        return POLICY_LOCAL;
    case MPOL_PREFERRED:
    case MPOL_PREFERRED_MANY:
        return has_nodes ? POLICY_PREFER : POLICY_LOCAL;
    case MPOL_BIND:
        return POLICY_STRICT;
    default:
        return POLICY_OTHER;
    }
}

int memory_policy_get(struct memory_policy *policy, struct errmsg *err)
{
    struct bitmask *nodes = numa_bitmask_alloc(MAX_MEMORY_NODES);
    int mode;
    int status = 0;
    if (get_mempolicy(&mode, nodes->maskp, nodes->size + 1, NULL, 0) < 0) {
        status = error_set(err, "cannot read the memory policy: %s", strerror(errno));
    } else {
        policy->mode = translate(mode, numa_bitmask_weight(nodes) > 0);
        for (unsigned node = 0; node < MAX_MEMORY_NODES; node++)
            policy->nodes[node] = numa_bitmask_isbitset(nodes, node);
    }
    numa_bitmask_free(nodes);
    return status;
}

void memory_policy_describe(const struct memory_policy *policy, char *text, size_t size)
{
    static const char *const names[] = {"default", "local", "prefer", "strict", "other"};
    size_t used = (size_t)snprintf(text, size, "%s", names[policy->mode]);
    if (policy->mode == POLICY_DEFAULT || policy->mode == POLICY_LOCAL)
        return;
    char separator = ':';
    for (int node = 0; node < MAX_MEMORY_NODES && used < size; node++) {
        if (!policy->nodes[node])
            continue;
        used += (size_t)snprintf(text + used, size - used, "%c%d", separator, node);
        separator = ',';
    }
}
