#include "model/interference/partner_speed.h"

#include <math.h>

/* The part of the sums that each frame keeps. */
#define KEPT_SHARE 0.8

double partner_speed_add(struct partner_speed *speed, double seconds, double progress,
                         double worst_case)
{
    int throttled = worst_case < 1;
    if (seconds > 0 && isfinite(progress)) {
        speed->progress[throttled] = KEPT_SHARE * speed->progress[throttled] + progress;
        speed->seconds[throttled] = KEPT_SHARE * speed->seconds[throttled] + seconds;
    }
    if (!throttled || speed->progress[0] <= 0 || speed->seconds[1] <= 0)
        return worst_case;
    double share =
        speed->progress[1] / speed->seconds[1] / (speed->progress[0] / speed->seconds[0]);
    return fmin(fmax(share, worst_case), 1);
}
