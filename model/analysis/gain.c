#include "model/analysis/gain.h"

#include "common/util/array.h"

void lending_gain_add(struct lending_gain *gain, const struct loan_times *rank)
{
    gain->useful_s = MAX(gain->useful_s, rank->useful_s);
    gain->unaided_s = MAX(gain->unaided_s, rank->useful_s + rank->borrowed_s - rank->cost_s);
    gain->involved_s = MAX(gain->involved_s, rank->borrowed_s + rank->hosted_s);
    gain->cost_s = MAX(gain->cost_s, rank->cost_s);
}

double lending_gain_low_s(const struct lending_gain *gain)
{
    return gain->unaided_s - gain->useful_s;
}

double lending_gain_high_s(const struct lending_gain *gain)
{
    return MAX(gain->involved_s - gain->cost_s, lending_gain_low_s(gain));
}

double lending_bound_s(double run_s, double slack_s)
{
    /* With one spare thread for each CPU, a rank can at most double its speed. */
    return slack_s > run_s / 2 ? run_s / 2 : slack_s;
}
