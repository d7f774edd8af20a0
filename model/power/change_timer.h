/* Times a fall in frequency from within a wait, by repeating a short piece of work until it slows.
 */
#ifndef WEFT_MODEL_POWER_CHANGE_TIMER_H
#define WEFT_MODEL_POWER_CHANGE_TIMER_H

#include <stdbool.h>
#include <stdint.h>

struct change_timer {
    int64_t requested_ns; /* 0 unless it runs */
    double slow_ns;       /* work that takes longer has been slowed */
    int64_t first_slow_ns;
    int slow_in_a_row;
};

/* `work_ns` is the work's time at full speed, and `stretch` what the change should add to it. */
struct change_timer change_timer_start(int64_t now_ns, int64_t work_ns, double stretch);

/* Returns the latency once it is known, and stops the timer; or else 0. */
int64_t change_timer_add(struct change_timer *timer, int64_t now_ns, int64_t work_ns);

#endif
