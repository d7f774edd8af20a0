/* The columns of a file of recorded phases, all of them whole numbers. */
#ifndef WEFT_MODEL_CRITICALITY_COLUMNS_H
#define WEFT_MODEL_CRITICALITY_COLUMNS_H

#define PHASES_FORMAT 1

/* They follow format, run, rank and site. Each is a name and a member of struct phase. */
#define EACH_PHASE_COLUMN(X)                                                                       \
    X("compute_ns", compute_ns)                                                                    \
    X("wait_ns", wait_ns)                                                                          \
    X("arrival_ns", arrival_ns)                                                                    \
    X("release_ns", release_ns)                                                                    \
    X("imbalance_ns", imbalance_ns)                                                                \
    X("glimpse_ns", glimpse.wall_ns)                                                               \
    X("cpu_ns", glimpse.cpu_ns)                                                                    \
    X("faults", glimpse.faults)                                                                    \
    X("preemptions", glimpse.preemptions)                                                          \
    X("blocks", glimpse.blocks)                                                                    \
    X("instructions", glimpse.instructions)                                                        \
    X("cycles", glimpse.cycles)                                                                    \
    X("cache_misses", glimpse.cache_misses)

#endif
