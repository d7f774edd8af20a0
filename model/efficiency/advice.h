/* What a run's measurements say that its user should try next. */
#ifndef WEFT_MODEL_EFFICIENCY_ADVICE_H
#define WEFT_MODEL_EFFICIENCY_ADVICE_H

#include <stdint.h>

#include "model/efficiency/usage.h"

enum openmp_use {
    OPENMP_UNKNOWN, /* an earlier release wrote the report */
    OPENMP_UNUSED,
    OPENMP_USED
};

/* A count that is not known is 0, and any other number NAN. */
struct run_facts {
    struct time_totals totals;
    struct usage_totals usage;
    size_t hosts;
    double slowest_host_useful_s; /* the mean over its ranks */
    double median_host_useful_s;
    size_t slowest_host_ranks;
    size_t crowded_ranks;     /* on CPUs that have more ranks than they can run */
    size_t floating_ranks;    /* free to move among CPUs that other ranks may use too */
    bool ranks_have_threads;  /* some rank has several CPUs to itself */
    double busiest_cpu_share; /* of the busiest rank's useful time, on a CPU */
    double file_s;            /* in MPI's file calls, over all ranks */
    double threads_per_core;
    double node_memory_bytes;
    unsigned modes; /* enum slack_mode bits that were on */
    enum openmp_use openmp;
    bool spread;
    bool complete;
};

/* For one host, indexed by CPU. Add all of its ranks to the array, and then each to the facts. */
struct cpu_use {
    size_t ranks;
    double load; /* each rank counts as 1, shared out evenly over its CPUs */
};
void cpu_use_add(struct cpu_use *use, const uint16_t *cpus, size_t count);
void run_facts_add_binding(struct run_facts *facts, const struct cpu_use *use, const uint16_t *cpus,
                           size_t count);

/* Whether the run lasted long enough for its figures to mean anything. */
bool run_is_long_enough(const struct time_totals *totals);

/* Whether the run used OpenMP, or may have, on ranks that share a node. */
bool run_could_lend(const struct run_facts *facts);

/* In order of urgency. */
enum advice {
    ADVICE_RUN_LONGER,
    ADVICE_UNCROWD,
    ADVICE_FILE_IO,
    ADVICE_CHECK_OFF_CPU,
    ADVICE_CHECK_HOST,
    ADVICE_LEND,
    ADVICE_REBALANCE,
    ADVICE_FILES,
    ADVICE_TAKING_TURNS, /* even the busiest rank waits */
    ADVICE_TRANSFER,
    ADVICE_IDLE_CPUS,
    ADVICE_BIND,
    ADVICE_SPREAD,
    ADVICE_LESS_MEMORY,
    ADVICE_SLEEP,
    ADVICE_TRY_LANE,
    ADVICE_COUNT
};

/* A bit, 1 << advice, for each that applies. There is at least one. */
unsigned advice_for(const struct run_facts *facts);

#endif
