#include "model/shares.h"

#include <string.h>

#include "common/array.h"
#include "model/median.h"

/* A speed is believed after this many steps, and so is a change of speed. */
#define STEPS_TO_BELIEVE 3

/* A smaller excess is not worth moving data for, however certain it is. */
#define TOLERANCE 0.02

/* For normal noise: the standard deviation over the median distance between successive values,
 * and the variance of a median over that of a mean. */
#define DEVIATION_PER_DISTANCE 1.048
#define MEDIAN_VARIANCE 1.571

static double median(const double *values, int count)
{
    if (count <= 0)
        return 0;
    double copy[PACE_WINDOW];
    memcpy(copy, values, (size_t)count * sizeof *copy);
    return median_by_sorting(copy, count);
}

static double pace_speed(const struct pace *pace)
{
    return median(pace->speeds, pace->steady);
}

/* The relative standard deviation. Taken from successive steps, it does not mistake a lasting
 * change for noise. */
static double pace_noise(const struct pace *pace)
{
    double distances[PACE_WINDOW];

    for (int i = 1; i < pace->count; i++) {
        double newer = pace->speeds[i - 1];
        double older = pace->speeds[i];
        distances[i - 1] = 2 * (MAX(newer, older) - MIN(newer, older)) / (newer + older);
    }
    return pace->count > 1 ? DEVIATION_PER_DISTANCE * median(distances, pace->count - 1) : 0;
}

/* Whether the latest steps all lie well to one side of those before them. */
static bool pace_has_changed(const struct pace *pace)
{
    if (pace->steady <= STEPS_TO_BELIEVE)
        return false;

    double before = median(pace->speeds + STEPS_TO_BELIEVE, pace->steady - STEPS_TO_BELIEVE);
    double margin = 1 + TOLERANCE + 3 * pace_noise(pace);
    int faster = 0;
    int slower = 0;

    for (int i = 0; i < STEPS_TO_BELIEVE; i++) {
        faster += pace->speeds[i] > before * margin;
        slower += pace->speeds[i] < before / margin;
    }
    return faster == STEPS_TO_BELIEVE || slower == STEPS_TO_BELIEVE;
}

void pace_add(struct pace *pace, double work, double seconds)
{
    if (!(work > 0 && seconds > 0))
        return;

    memmove(pace->speeds + 1, pace->speeds, (PACE_WINDOW - 1) * sizeof(pace->speeds[0]));
    pace->speeds[0] = work / seconds;
    pace->count = MIN(pace->count + 1, PACE_WINDOW);
    pace->steady = MIN(pace->steady + 1, PACE_WINDOW);
    if (pace_has_changed(pace))
        pace->steady = STEPS_TO_BELIEVE;
}

void share_terms(const struct pace *pace, double work, double terms[SHARE_TERMS])
{
    terms[SHARE_WORK] = work;
    terms[SHARE_SPEED] = pace_speed(pace);
    terms[SHARE_NOISE] = pace_noise(pace);
    terms[SHARE_WORKERS] = pace->count > 0;
    terms[SHARE_UNKNOWN] = work > 0 && pace->count < STEPS_TO_BELIEVE;
}

/* How many standard errors make an excess real. The more ranks are asked, the larger is the
 * largest accident among them; and noise that was seen for few steps may be underrated. */
static double standard_errors_needed(double workers, int steps)
{
    double needed = 3;

    for (long ranks = (long)workers; ranks > 1; ranks /= 2)
        needed += 0.25;
    return needed * (1 + 4 / (workers * (steps - 1)));
}

bool share_is_excessive(const struct pace *pace, double work, const double sums[SHARE_TERMS])
{
    if (work <= 0 || sums[SHARE_UNKNOWN] > 0)
        return false;

    double excess = work / sums[SHARE_WORK] / share_due(pace, sums) - 1 - TOLERANCE;
    double noise = MAX(pace_noise(pace), sums[SHARE_NOISE] / sums[SHARE_WORKERS]);
    double doubt = noise * standard_errors_needed(sums[SHARE_WORKERS], pace->count);

    return excess > 0 && excess * excess > doubt * doubt * MEDIAN_VARIANCE / pace->steady;
}

double share_due(const struct pace *pace, const double sums[SHARE_TERMS])
{
    return pace_speed(pace) / sums[SHARE_SPEED];
}
