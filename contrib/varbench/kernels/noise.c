/* Reads the clock in a tight loop. A gap between two readings is time that the core spent on
 * something else. This is how Hobbes judges isolation (Kocoloski, 2017, chapter 2). */
#include "common/util/array.h"
#include "common/util/clock.h"
#include "contrib/varbench/kernel.h"

#define READINGS 16384
#define SHORTEST_GAP_NS 2000

/* At the start of the memory. */
struct tally {
    uint64_t readings;
    int64_t watched_ns, lost_ns, longest_ns;
};

static double run(const struct workspace *space)
{
    struct tally *tally = space->memory;
    int64_t start_ns = clock_monotonic_ns(), last_ns = start_ns;
    for (int i = 0; i < READINGS; i++) {
        int64_t now_ns = clock_monotonic_ns(), gap_ns = now_ns - last_ns;
        if (gap_ns >= SHORTEST_GAP_NS) {
            tally->lost_ns += gap_ns;
            tally->longest_ns = MAX(tally->longest_ns, gap_ns);
        }
        last_ns = now_ns;
        tally->readings++;
    }
    tally->watched_ns += last_ns - start_ns;
    return READINGS;
}

static bool check(const struct workspace *space)
{
    return ((const struct tally *)space->memory)->readings == (uint64_t)space->passes * READINGS;
}

static struct gaps_seen take_gaps(const struct workspace *space)
{
    struct tally *tally = space->memory;
    struct gaps_seen gaps = {seconds_of(tally->watched_ns), seconds_of(tally->lost_ns),
                             seconds_of(tally->longest_ns)};
    *tally = (struct tally){.readings = tally->readings};
    return gaps;
}

const struct kernel kernel_noise = {
    .name = "noise",
    .summary = "interrupts and other processes, as gaps in a tight loop",
    .unit = "Greadings/s",
    .run = run,
    .check = check,
    .take_gaps = take_gaps,
};
