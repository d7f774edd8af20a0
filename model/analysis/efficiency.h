/* How well a parallel run used its ranks, and what to try next. */
#ifndef WEFT_MODEL_ANALYSIS_EFFICIENCY_H
#define WEFT_MODEL_ANALYSIS_EFFICIENCY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

struct run_facts {
    struct time_totals totals;
    size_t hosts;
    double slowest_host_useful_s; /* the mean over its ranks */
    double median_host_useful_s;
    size_t slowest_host_ranks;
    size_t crowded_ranks;     /* on CPUs that have more ranks than they can run */
    size_t floating_ranks;    /* free to move among CPUs that other ranks may use too */
    bool ranks_have_threads;  /* some rank has several CPUs to itself */
    double busiest_cpu_share; /* of the busiest rank's useful time, on a CPU; may be NAN */
    double file_s;            /* in MPI's file calls, over all ranks */
    unsigned modes;           /* enum slack_mode bits that were on */
};

/* For one host, indexed by CPU. Add all of its ranks to the array, and then each to the facts. */
struct cpu_use {
    size_t ranks;
    double load; /* each rank counts as 1, shared out evenly over its CPUs */
};
void cpu_use_add(struct cpu_use *use, const uint16_t *cpus, size_t count);
void run_facts_add_binding(struct run_facts *facts, const struct cpu_use *use, const uint16_t *cpus,
                           size_t count);

/* In order of urgency. */
enum advice {
    ADVICE_RUN_LONGER,
    ADVICE_UNCROWD,
    ADVICE_CHECK_OFF_CPU,
    ADVICE_CHECK_HOST,
    ADVICE_LEND,
    ADVICE_REBALANCE,
    ADVICE_FILES,
    ADVICE_TAKING_TURNS, /* even the busiest rank waits */
    ADVICE_TRANSFER,
    ADVICE_BIND,
    ADVICE_SLEEP,
    ADVICE_TRY_LANE,
    ADVICE_COUNT
};

/* A bit, 1 << advice, for each that applies. There is at least one. */
unsigned advice_for(const struct run_facts *facts);

#endif
