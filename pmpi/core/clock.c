#include "pmpi/core/clock.h"

/* Each end of the span is known to about 50 ns. */
#define SHORTEST_SPAN_NS 500000

struct instant {
    uint64_t ns;
    uint64_t ticks;
};

static struct instant first;
static double ticks_per_s = 1e9;

/* Reads both clocks a few times, and returns the reading that was interrupted least. */
static struct instant read_both(void)
{
    struct instant best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        uint64_t before = clock_ticks();
        uint64_t ns = clock_monotonic_ns();
        uint64_t width = clock_ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct instant){ns, before + width / 2};
        }
    }
    return best;
}

void clock_calibration_begin(void)
{
    first = read_both();
}

void clock_calibration_end(void)
{
    struct instant last;
    do
        last = read_both();
    while (last.ns - first.ns < SHORTEST_SPAN_NS);
    ticks_per_s = 1e9 * (double)(last.ticks - first.ticks) / (double)(last.ns - first.ns);
}

double clock_seconds(uint64_t ticks)
{
    return (double)ticks / ticks_per_s;
}

int64_t clock_ns(uint64_t ticks)
{
    return (int64_t)(clock_seconds(ticks) * 1e9);
}

uint64_t clock_ticks_in(double seconds)
{
    return (uint64_t)(seconds * ticks_per_s);
}
