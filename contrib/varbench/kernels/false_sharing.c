/* Each rank owns one byte in every line of a shared array, and reads or writes it with equal
 * chance, so that the lines keep moving between the cores. */
#include "contrib/varbench/kernel.h"

static bool is_written(const struct workspace *space, size_t line)
{
    return kernel_random(line * space->line_bytes + space->peer) & 1;
}

static double run(const struct workspace *space)
{
    volatile uint8_t *own = (uint8_t *)space->memory + space->peer;
    size_t lines = space->bytes / space->line_bytes;
    for (size_t line = 0; line < lines; line++, own += space->line_bytes) {
        uint8_t value = *own;
        if (is_written(space, line))
            *own = value + 1;
    }
    return (double)lines;
}

static bool check(const struct workspace *space)
{
    const uint8_t *own = (uint8_t *)space->memory + space->peer;
    for (size_t line = 0; line < space->bytes / space->line_bytes; line++)
        if (own[line * space->line_bytes] != (is_written(space, line) ? space->passes % 256 : 0))
            return false;
    return true;
}

const struct kernel kernel_false_sharing = {
    .name = "false-sharing",
    .summary = "coherence traffic between the cores of a node",
    .unit = "Glines/s",
    .caches = 0.5,
    .shares_memory = true,
    .run = run,
    .check = check,
};
