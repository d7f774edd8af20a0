/* One rank's computation between two waits, and the wait that ends it. */
#ifndef WEFT_MODEL_CRITICALITY_PHASE_H
#define WEFT_MODEL_CRITICALITY_PHASE_H

#include <stdint.h>

/* Calls with less computation than this between them count as one wait. */
#define PHASE_SHORTEST_NS 500000
/* A shorter call does not count as a wait. */
#define PHASE_SHORTEST_WAIT_NS 100000

/* Counter increments from the start of a phase until the sample was taken. */
struct early_sample {
    int64_t wall_ns; /* 0 if no sample was taken */
    int64_t cpu_ns;
    int64_t faults;
    int64_t preemptions;
    int64_t blocks;       /* voluntary context switches */
    int64_t instructions; /* this and the next two are 0 without hardware counters */
    int64_t cycles;
    int64_t cache_misses;
    int64_t kernel_ns; /* of all threads; most kernels count it in whole ticks */
};

struct phase {
    uint64_t site; /* the call that ended the previous phase */
    int64_t compute_ns;
    int64_t wait_ns;      /* without the time spent moving data */
    int64_t arrival_ns;   /* when the computation ended, on a clock that the ranks share */
    int64_t release_ns;   /* when the wait ended */
    int64_t imbalance_ns; /* the longest wait of any rank that was released with this one */
    struct early_sample early_sample;
};

#endif
