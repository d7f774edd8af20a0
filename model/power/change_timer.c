#include "model/power/change_timer.h"

#include "common/util/array.h"
#include "model/power/frequency.h"

/* An interrupt slows one piece of work, but not this many. */
#define SLOW_IN_A_ROW 8

struct change_timer change_timer_start(int64_t now_ns, int64_t work_ns, double stretch)
{
    return (struct change_timer){.requested_ns = now_ns,
                                 .slow_ns = (double)work_ns * (1 + stretch / 2)};
}

int64_t change_timer_add(struct change_timer *timer, int64_t now_ns, int64_t work_ns)
{
    if ((double)work_ns < timer->slow_ns)
        timer->slow_in_a_row = 0;
    if (timer->slow_in_a_row == 0)
        timer->first_slow_ns = now_ns;
    timer->slow_in_a_row += (double)work_ns >= timer->slow_ns;
    int64_t latency_ns = MAX(timer->first_slow_ns - timer->requested_ns, 1);
    if (timer->slow_in_a_row < SLOW_IN_A_ROW && latency_ns < FREQUENCY_GREATEST_LATENCY_NS)
        return 0;
    timer->requested_ns = 0;
    return latency_ns;
}
