/* Updates random words of a private table, using the shift register of HPCC's RandomAccess. It
 * adds where HPCC uses XOR, because two XOR passes would cancel out and hide an error. */
#include "contrib/varbench/kernel.h"

static size_t words_of(const struct workspace *space)
{
    size_t words = 1;
    while (2 * words * sizeof(uint64_t) <= space->bytes)
        words *= 2;
    return words;
}

static void update(const struct workspace *space, uint64_t times)
{
    uint64_t *table = space->memory;
    size_t words = words_of(space);
    uint64_t bits = kernel_random(0);
    for (size_t i = 0; i < words; i++) {
        bits = bits << 1 ^ (bits >> 63 ? 7 : 0);
        table[bits & (words - 1)] += times * bits;
    }
}

static double run(const struct workspace *space)
{
    update(space, 1);
    return (double)words_of(space);
}

static bool check(const struct workspace *space)
{
    const uint64_t *table = space->memory;
    update(space, -(uint64_t)space->passes);
    for (size_t i = 0, words = words_of(space); i < words; i++)
        if (table[i] != 0)
            return false;
    return true;
}

const struct kernel kernel_random_access = {
    .name = "random-access",
    .summary = "memory latency: updates of random words",
    .unit = "GUP/s",
    .caches = 8,
    .run = run,
    .check = check,
};
