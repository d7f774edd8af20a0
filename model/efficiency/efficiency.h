/* How well a parallel run used its ranks. */
#ifndef WEFT_MODEL_EFFICIENCY_EFFICIENCY_H
#define WEFT_MODEL_EFFICIENCY_EFFICIENCY_H

#include <stdbool.h>
#include <stddef.h>

struct rank_time {
    double wall_s;
    double mpi_s;   /* summed over threads, so it may exceed wall_s */
    double slack_s; /* part of mpi_s; NAN if it was not measured */
};

/* The time outside MPI, which the POP centre calls useful. */
double rank_useful_s(const struct rank_time *time);

/* All zero holds no rank yet. */
struct time_totals {
    size_t ranks;
    double wall_s, useful_s, mpi_s, slack_s;
    double longest_wall_s;
    struct rank_time busiest; /* the rank with the most useful time */
};
void time_totals_add(struct time_totals *totals, const struct rank_time *time);

/* Fractions, or NAN where there is no time to divide by. */
struct efficiency {
    double load_balance;    /* mean useful time over the longest */
    double communication;   /* longest useful time over the run time */
    double parallel;        /* their product */
    double slack, transfer; /* the two parts of the time in MPI, as shares of all time */
};
struct efficiency efficiency_of(const struct time_totals *totals);

/* Whether a rank's or a host's useful time is far enough above the mean to name it. */
bool efficiency_stands_out(double useful_s, const struct time_totals *totals);

#endif
