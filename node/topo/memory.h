/* The calling process's memory policy, through libnuma. It lasts across exec. */
#ifndef WEFT_NODE_TOPO_MEMORY_H
#define WEFT_NODE_TOPO_MEMORY_H

#include <stddef.h>

#include "common/util/error.h"
#include "model/affinity/memory_policy.h"

/* Whether the kernel has memory policies, and lets this process use them. */
bool memory_policy_available(void);

/* Applies the policy to those of its nodes that the process may use. */
int memory_policy_set(const struct memory_policy *policy, struct errmsg *err);

int memory_policy_get(struct memory_policy *policy, struct errmsg *err);

/* Writes the policy as text: "prefer:0", "strict:0,1", "local" or "default". */
void memory_policy_describe(const struct memory_policy *policy, char *text, size_t size);

#endif
