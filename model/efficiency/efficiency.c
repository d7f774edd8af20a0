#include "model/efficiency/efficiency.h"

#include <math.h>

#include "common/util/array.h"

static const double noticeable = 0.02;

double rank_useful_s(const struct rank_time *time)
{
    return MAX(time->wall_s - time->mpi_s, 0);
}

void time_totals_add(struct time_totals *totals, const struct rank_time *time)
{
    /* Threads can wait at the same time, so scale their sum down to the rank's wall time. */
    double scale = time->mpi_s > time->wall_s ? time->wall_s / time->mpi_s : 1;
    double slack_s = time->slack_s > time->mpi_s ? time->mpi_s : time->slack_s;
    if (totals->ranks++ == 0 || rank_useful_s(time) > rank_useful_s(&totals->busiest))
        totals->busiest = *time;
    totals->wall_s += time->wall_s;
    totals->useful_s += rank_useful_s(time);
    totals->mpi_s += scale * time->mpi_s;
    totals->slack_s += scale * slack_s;
    totals->longest_wall_s = MAX(totals->longest_wall_s, time->wall_s);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

struct efficiency efficiency_of(const struct time_totals *totals)
{
    double mean_s = ratio(totals->useful_s, (double)totals->ranks);
    double longest_s = rank_useful_s(&totals->busiest);
    return (struct efficiency){
        .load_balance = ratio(mean_s, longest_s),
        .communication = ratio(longest_s, totals->longest_wall_s),
        .parallel = ratio(mean_s, totals->longest_wall_s),
        .slack = ratio(totals->slack_s, totals->wall_s),
        .transfer = ratio(totals->mpi_s - totals->slack_s, totals->wall_s),
    };
}

bool efficiency_stands_out(double useful_s, const struct time_totals *totals)
{
    double excess_s = useful_s - ratio(totals->useful_s, (double)totals->ranks);
    return excess_s > noticeable * totals->longest_wall_s;
}
