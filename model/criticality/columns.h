/* The columns of a file of recorded phases, all of them whole numbers. */
#ifndef WEFT_MODEL_CRITICALITY_COLUMNS_H
#define WEFT_MODEL_CRITICALITY_COLUMNS_H

#define PHASES_FORMAT 2

/* These come after the columns format, run, rank and site. Each entry is the column's name and
 * its member of struct phase. */
#define EACH_PHASE_COLUMN(X)                                                                       \
    X("compute_ns", compute_ns)                                                                    \
    X("wait_ns", wait_ns)                                                                          \
    X("arrival_ns", arrival_ns)                                                                    \
    X("release_ns", release_ns)                                                                    \
    X("imbalance_ns", imbalance_ns)                                                                \
    X("glimpse_ns", early_sample.wall_ns)                                                          \
    X("cpu_ns", early_sample.cpu_ns)                                                               \
    X("faults", early_sample.faults)                                                               \
    X("preemptions", early_sample.preemptions)                                                     \
    X("blocks", early_sample.blocks)                                                               \
    X("instructions", early_sample.instructions)                                                   \
    X("cycles", early_sample.cycles)                                                               \
    X("cache_misses", early_sample.cache_misses)                                                   \
    X("kernel_ns", early_sample.kernel_ns)

/* Format 1 has only this many of them. */
#define PHASE_COLUMNS_OF_FORMAT_1 13

#endif
