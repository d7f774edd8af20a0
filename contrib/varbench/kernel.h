/* A workload of weft-varbench. To add one, put a file in kernels/, and list it in kernel.c and
 * Makemodule.am. A kernel does not use MPI. */
#ifndef WEFT_VARBENCH_KERNEL_H
#define WEFT_VARBENCH_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/hash.h"

#define KERNEL_MIN_BYTES 4096

struct workspace {
    void *memory; /* aligned to a cache line, and all zero at first */
    size_t bytes; /* at least KERNEL_MIN_BYTES */
    size_t line_bytes;
    size_t peer; /* which of the ranks that share the memory this is; below line_bytes */
    long passes; /* how many are done */
};

/* The times for which a core did something else. */
struct gaps_seen {
    double watched_s, lost_s, longest_s;
};

struct kernel {
    const char *name;
    const char *summary;
    const char *unit; /* of 1e9 units of work a second */
    /* The default size for all the ranks under one last-level cache, in sizes of that cache; 0 for
     * the least. */
    double caches;
    bool shares_memory; /* the ranks of a node get the same memory */

    void (*prepare)(const struct workspace *space); /* may be NULL */
    /* Does one pass, and returns its amount of work, which is the same for every pass. */
    double (*run)(const struct workspace *space);
    /* Whether the memory holds what that many passes must give. May change the memory. */
    bool (*check)(const struct workspace *space);
    /* Those since the last call. NULL for a kernel that does not look for gaps. */
    struct gaps_seen (*take_gaps)(const struct workspace *space);
};

/* In order of name, and ending with NULL. */
extern const struct kernel *const kernels[];

const struct kernel *kernel_find(const char *name);

/* Pseudo-random bits that depend only on the index (SplitMix64). */
static inline uint64_t kernel_random(uint64_t index)
{
    return hash_mix((index + 1) * 0x9e3779b97f4a7c15);
}

#endif
