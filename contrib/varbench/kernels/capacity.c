/* Reads and writes in turn through private arrays that together overflow the last-level cache. */
#include "contrib/varbench/kernel.h"

struct pair {
    uint64_t read, written;
};

static void prepare(const struct workspace *space)
{
    struct pair *pairs = space->memory;
    for (size_t i = 0; i < space->bytes / sizeof *pairs; i++)
        pairs[i].read = i + 1;
}

static double run(const struct workspace *space)
{
    struct pair *pairs = space->memory;
    size_t count = space->bytes / sizeof *pairs;
    for (size_t i = 0; i < count; i++)
        pairs[i].written += pairs[i].read;
    return (double)(count * sizeof *pairs);
}

static bool check(const struct workspace *space)
{
    const struct pair *pairs = space->memory;
    for (size_t i = 0; i < space->bytes / sizeof *pairs; i++)
        if (pairs[i].read != i + 1 || pairs[i].written != (i + 1) * (uint64_t)space->passes)
            return false;
    return true;
}

const struct kernel kernel_capacity = {
    .name = "cache-capacity",
    .summary = "misses in the last-level cache",
    .unit = "GB/s",
    .caches = 2,
    .prepare = prepare,
    .run = run,
    .check = check,
};
