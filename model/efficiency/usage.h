/* What a run's processes used of their CPUs and memory. A value that was not measured is NAN, and
 * makes every sum that it is part of NAN. */
#ifndef WEFT_MODEL_EFFICIENCY_USAGE_H
#define WEFT_MODEL_EFFICIENCY_USAGE_H

#include "model/efficiency/efficiency.h"

#define MEBIBYTE 1048576.0

struct rank_usage {
    double cpu_s; /* of all its threads */
    /* These three are of the thread that started MPI. */
    double compute_cpu_s, mpi_cpu_s;
    double preempted_s; /* ready to run, but without a CPU */
    double file_bytes;  /* read from storage and written to it */
    double peak_bytes;  /* of memory */
};

/* What the rank shares with the others on its node. */
struct node_share {
    double ranks;
    double cpus;
    double memory_bytes; /* requested */
    bool on_lanes;       /* the job has twice the nodes that it was written for */
};

/* Sums over the ranks. It holds only doubles, so that ranks can add it up as an array. */
struct usage_sums {
    double allocated_cpu_s;
    double slack_allocated_cpu_s; /* the part of that in which the ranks waited */
    double cpu_s;
    double working_cpu_s; /* without what was used to wait in MPI */
    /* The parts of the main threads' time outside MPI. A thread is blocked while it waits for
     * files, a device or its other threads, or sleeps. */
    double compute_cpu_s, preempted_s, blocked_s;
    double file_bytes;
    double peak_bytes;
};

/* The largest of any rank, likewise. */
struct usage_peaks {
    double rank_bytes;
    /* These two are for each node of the job as it was written, as --mem is. The first is enough
     * even if the job is striped, when each half of a node's ranks gets half of it. */
    double needed_bytes, requested_bytes;
};

/* All zero holds no rank yet. */
struct usage_totals {
    struct usage_sums sums;
    struct usage_peaks peaks;
};

void usage_totals_add(struct usage_totals *totals, const struct rank_time *time,
                      const struct rank_usage *usage, const struct node_share *node);

/* The share of the allocated CPU time that was used, with and without waiting in MPI. */
double usage_cpu_busy(const struct usage_totals *totals);
double usage_cpu_efficiency(const struct usage_totals *totals);

/* A --mem that leaves a margin above the peak. */
double usage_advised_mem_bytes(const struct usage_totals *totals);

#endif
