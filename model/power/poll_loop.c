#include "model/power/poll_loop.h"

#include "common/util/array.h"

/* Interrupts and cold caches cause a few long gaps in any loop. */
#define INTERRUPTION_LIMIT 24
#define SHORTEST_REST_NS 250000
#define REST_DOUBLINGS 6
#define SINGLE_POLL_HOLD_NS 5000000
#define CYCLE_HOLD_NS 500000

/* Brent's method of finding a cycle. */
enum poll_verdict poll_loop_step(struct poll_loop *loop, uint64_t state, int64_t quiet_ns)
{
    if (quiet_ns >= POLL_QUIET_NS)
        loop->interruptions = 0;
    else if (quiet_ns == 0 && ++loop->interruptions > INTERRUPTION_LIMIT)
        return POLL_COMPUTES;

    loop->distance++;
    if (loop->window > 0 && state == loop->mark) {
        loop->window = loop->period = loop->distance;
        loop->distance = 0;
        return POLL_REPEATS;
    }
    if (loop->distance < loop->window)
        return POLL_UNDECIDED;
    if (loop->window >= 2 * POLL_PERIOD_LIMIT)
        return POLL_COMPUTES;
    loop->window = MAX(2 * loop->window, 1);
    loop->mark = state;
    loop->distance = 0;
    return POLL_UNDECIDED;
}

int64_t poll_rest_ns(unsigned failures)
{
    return (int64_t)SHORTEST_REST_NS << MIN(failures, REST_DOUBLINGS);
}

int64_t poll_hold_ns(const struct poll_loop *loop)
{
    return loop->period == 1 ? SINGLE_POLL_HOLD_NS : CYCLE_HOLD_NS;
}
