#include "model/balance/shares.h"

#include <string.h>

#include "common/util/array.h"
#include "common/util/median.h"

/* A speed, or a change of speed, is accepted after this many steps. */
#define MIN_STEPS 3

/* A smaller excess is not worth moving data for, however certain it is. */
#define TOLERANCE 0.02
#define SETTLING_DOUBT 0.4

/* For normal noise: the standard deviation over the median distance between successive values,
 * and the variance of a median over that of a mean. */
#define DEVIATION_PER_DISTANCE 1.048
#define MEDIAN_VARIANCE 1.571

static double median(const double *values, int count)
{
    if (count <= 0)
        return 0;
    double copy[RATE_WINDOW];
    memcpy(copy, values, (size_t)count * sizeof *copy);
    return median_by_sorting(copy, count);
}

static double rate_speed(const struct rate_estimate *rate)
{
    return median(rate->speeds, MAX(rate->steady, MIN(rate->count, 1)));
}

/* The relative standard deviation. Taken from successive steps, it does not mistake a lasting
 * change for noise. */
static double rate_noise(const struct rate_estimate *rate)
{
    double distances[RATE_WINDOW];

    for (int i = 1; i < rate->count; i++) {
        double newer = rate->speeds[i - 1];
        double older = rate->speeds[i];
        distances[i - 1] = 2 * (MAX(newer, older) - MIN(newer, older)) / (newer + older);
    }
    return rate->count > 1 ? DEVIATION_PER_DISTANCE * median(distances, rate->count - 1) : 0;
}

/* Whether the latest steps all lie well to one side of those before them. */
static bool rate_has_changed(const struct rate_estimate *rate)
{
    if (rate->steady <= MIN_STEPS)
        return false;

    double before = median(rate->speeds + MIN_STEPS, rate->steady - MIN_STEPS);
    double margin = 1 + TOLERANCE + 3 * rate_noise(rate);
    int faster = 0;
    int slower = 0;

    for (int i = 0; i < MIN_STEPS; i++) {
        faster += rate->speeds[i] > before * margin;
        slower += rate->speeds[i] < before / margin;
    }
    return faster == MIN_STEPS || slower == MIN_STEPS;
}

void rate_estimate_add(struct rate_estimate *rate, double work, double seconds)
{
    if (!(work > 0 && seconds > 0))
        return;

    bool has_moved = rate->may_have_moved && work != rate->work && rate->count >= MIN_STEPS;
    rate->may_have_moved = false;
    rate->work = work;
    if (has_moved) {
        rate->steady = 0;
        rate->is_settling = true;
        return;
    }
    memmove(rate->speeds + 1, rate->speeds, (RATE_WINDOW - 1) * sizeof(rate->speeds[0]));
    rate->speeds[0] = work / seconds;
    rate->count = MIN(rate->count + 1, RATE_WINDOW);
    rate->steady = MIN(rate->steady + 1, RATE_WINDOW);
    if (rate_has_changed(rate))
        rate->steady = MIN_STEPS;
    rate->is_settling &= rate->steady <= 2 * MIN_STEPS;
}

void rate_estimate_expect_move(struct rate_estimate *rate)
{
    rate->may_have_moved = true;
}

void share_terms(const struct rate_estimate *rate, double work, double terms[SHARE_TERMS])
{
    terms[SHARE_WORK] = work;
    terms[SHARE_SPEED] = rate_speed(rate);
    terms[SHARE_NOISE] = rate_noise(rate);
    terms[SHARE_WORKERS] = rate->count > 0;
    terms[SHARE_UNKNOWN] = work > 0 && rate->steady < MIN_STEPS;
}

/* How many standard errors make an excess significant. The more ranks there are, the larger the
 * largest random excess among them; and noise that was measured over few steps may be
 * underestimated. */
static double standard_errors_needed(double workers, int steps)
{
    double needed = 3;

    for (long ranks = (long)workers; ranks > 1; ranks /= 2)
        needed += 0.25;
    return needed * (1 + 4 / (workers * (steps - 1)));
}

bool share_is_excessive(const struct rate_estimate *rate, double work,
                        const double sums[SHARE_TERMS])
{
    if (work <= 0 || sums[SHARE_UNKNOWN] > 0)
        return false;

    double excess = work / sums[SHARE_WORK] / share_due(rate, sums) - 1 - TOLERANCE;
    double noise = MAX(rate_noise(rate), sums[SHARE_NOISE] / sums[SHARE_WORKERS]);
    double doubt = noise * standard_errors_needed(sums[SHARE_WORKERS], rate->count);

    /* A move by the old speeds usually falls short, so an excess just after one is no surprise. */
    if (rate->is_settling)
        doubt *= SETTLING_DOUBT;
    return excess > 0 && excess * excess > doubt * doubt * MEDIAN_VARIANCE / rate->steady;
}

double share_due(const struct rate_estimate *rate, const double sums[SHARE_TERMS])
{
    return rate_speed(rate) / sums[SHARE_SPEED];
}
