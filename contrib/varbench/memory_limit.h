/* How much memory can be allocated without swapping or being killed. */
#ifndef WEFT_VARBENCH_MEMORY_LIMIT_H
#define WEFT_VARBENCH_MEMORY_LIMIT_H

struct memory_limit {
    double bytes;       /* infinite if nothing is known */
    const char *source; /* what sets it, for a message */
};

/* The total for `processes` processes with the caller's limits. `root` is "", except in tests. */
struct memory_limit memory_limit_find(const char *root, int processes);

#endif
