/* Generated sites: a cluster, a table of speed-ups and a trace, all from one seed. */
#ifndef WEFT_TESTS_BENCH_SITE_H
#define WEFT_TESTS_BENCH_SITE_H

#include "model/replay/replay.h"

/* Consecutive seeds go through every combination of these three. */
#define SITE_MIXES 6
#define SITE_SIZES 5
#define SITE_LOADS 4

extern const char *const site_mix_names[SITE_MIXES];

struct site {
    int mix;
    const char *sizes;
    double load;                               /* INFINITY for a full queue */
    double makespan, turnaround, longest_wait; /* relative to compact */
    double striped_share;
};

/* Generates the site, and replays it under `policy` and under compact. */
struct site site_replay(uint64_t seed, int job_count, enum replay_policy policy);

#endif
