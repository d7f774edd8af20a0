/* Reports side by side. They come in sets of jobs that ran together; the first set is the baseline,
 * in which each job ran by itself. Unknown values are NAN. */
#ifndef WEFT_CLI_CMD_COMPARE_RUNS_H
#define WEFT_CLI_CMD_COMPARE_RUNS_H

#include <stdbool.h>

#include "cli/lib/page/page.h"
#include "model/analysis/comparison.h"
#include "model/efficiency/efficiency.h"

#define COMPARE_MAX_REPORTS 64 /* not counting repeats */
#define COMPARE_MAX_REPEATS 200

/* A run and its repeats. Its figures are means over those that can be used, or if there are none,
 * the first one's. */
struct compared_run {
    const char *path;
    char program[65];
    char modes[48]; /* the requested ones, without "report" */
    bool complete;
    size_t hosts, ranks;
    double wall_s, compute_s, slack_s, cpu_s, joules;
    struct efficiency efficiency;

    size_t repeats; /* that can be used */
    size_t failed, too_short;
    size_t disturbed; /* repeats whose ranks had to wait for their CPUs */
    double seconds[COMPARE_MAX_REPEATS];
    struct ratio speedup; /* over the same job in the baseline */
};

struct compared_set {
    struct ratio stp;
    double watts, see;
};

struct comparison {
    size_t jobs; /* in a set */
    size_t run_count;
    struct compared_run runs[COMPARE_MAX_REPORTS];
    struct compared_set sets[COMPARE_MAX_REPORTS];
};

/* Each run has `repeats` consecutive paths, and a directory stands for the reports in it. `count`
 * is a multiple of `jobs` times `repeats`. Only one report at a time is in memory. */
int comparison_load(struct comparison *comparison, char *const paths[], size_t count, size_t jobs,
                    size_t repeats, struct errmsg *err);

/* For page_present(). `data` is a struct comparison. */
void comparison_describe(const void *data, struct page *page);
void comparison_print_json(const void *data);

#endif
